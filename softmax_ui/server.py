"""What lives as long as the server does: its threads, its data sets and its routes."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import distribution
from typing import Any

import streamlit as st
from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

from softmax_core.data.library import Library
from softmax_core.training.jobs import Scheduler
from softmax_core.workspace import Workspace


class Services:
    def __init__(self) -> None:
        self.scheduler = Scheduler()
        self.library = Library()
        self.workspace = Workspace(self.scheduler)


@cache
def services() -> Services:
    return Services()


@cache
def warm_up() -> None:
    """Load torch and the kernel while the first visitor is still reading the page."""

    def train_once() -> None:
        from softmax_core import TrainConfig, train
        from softmax_core.data.builtin import SAMPLE

        train(services().library.get(SAMPLE), TrainConfig(epochs=1))

    threading.Thread(target=train_once, daemon=True).start()


@asynccontextmanager
async def lifespan(_: Any) -> AsyncIterator[None]:
    running = services()
    yield
    running.scheduler.close()


@cache
def plotly_url() -> str:
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"{'/' + base if base else ''}/softmax-lab/plotly-{distribution('plotly').version}.js"


def routes() -> list[Route]:
    """Plotly's script comes from the installed package, so charts work offline."""
    script = str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))

    async def plotly_script(_: Request) -> FileResponse:
        forever = {"Cache-Control": "max-age=31536000, immutable"}
        return FileResponse(script, media_type="text/javascript", headers=forever)

    return [Route(plotly_url(), plotly_script)]
