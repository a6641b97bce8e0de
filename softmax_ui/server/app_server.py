"""What lives as long as the server does: its threads, its data sets, its workspaces, its routes."""

import asyncio
import gzip
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import streamlit as st
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket

from softmax_core.files import data_folder
from softmax_ui.server import environment, warm_up
from softmax_ui.server.builtin_data import BuiltinData
from softmax_ui.server.guard import Guard, is_loopback
from softmax_ui.server.live_route import live_route
from softmax_ui.server.memory import Memory
from softmax_ui.server.scheduler import Scheduler
from softmax_ui.server.shared_run import SharedRuns
from softmax_ui.server.visitors import Visitors
from softmax_ui.server.workspace import Resources, Workspace

TIDY_SECONDS = 30
# Relative to the app's address, which only the browser knows: a proxy may strip part of the path.
LIVE_URL = "softmax-lab/live"
PLOTLY_URL = f"softmax-lab/plotly-{distribution('plotly').version}.js"


class Services:
    def __init__(self) -> None:
        self.scheduler, memory = Scheduler(), Memory(environment.memory_bytes())
        resources = Resources(self.scheduler, memory, SharedRuns(memory))
        self.builtin = BuiltinData()
        self.owner = Workspace(resources, data_folder())
        self.visitors = Visitors(resources, data_folder() / "visitors")

    def close(self) -> None:
        """Runs in progress are stopped and saved, but nothing may hold up Ctrl-C for long."""
        workspaces = [self.owner, *self.visitors.workspaces.values()]
        runs = [live for workspace in workspaces for live in workspace.close()]
        self.scheduler.wait_for(lambda: all(live.done for live in runs), timeout=0.8)
        self.scheduler.close(timeout=0.2)


@cache
def services() -> Services:
    return Services()


@asynccontextmanager
async def lifespan(_: Any) -> AsyncIterator[None]:
    running = services()
    warm_up.before_visitors(running.builtin, _plotly_script)
    if not st.get_option("server.headless"):  # Streamlit opens a browser only for plain scripts
        address = st.get_option("server.address")
        host = address if is_loopback(address) and ":" not in address else "localhost"
        url = f"http://{host}:{st.get_option('server.port')}{_base_path()}"
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    async def tidy_regularly() -> None:
        while True:
            await asyncio.to_thread(running.visitors.tidy)
            await asyncio.sleep(TIDY_SECONDS)

    tidying = asyncio.create_task(tidy_regularly())
    yield
    tidying.cancel()
    running.close()


def middleware() -> list[Middleware]:
    return [Middleware(Guard)]


def _base_path() -> str:
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}" if base else ""


@cache
def _plotly_script() -> bytes:
    """Packed once, or Streamlit would spend a fifth of a second on it for every visitor."""
    path = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
    return gzip.compress(path.read_bytes(), compresslevel=1)


def routes() -> list[BaseRoute]:
    """Plotly's script comes from the installed package, so charts work offline."""

    def plotly_script(_: Request) -> Response:
        headers = {"Cache-Control": "max-age=31536000, immutable", "Content-Encoding": "gzip"}
        return Response(_plotly_script(), media_type="text/javascript", headers=headers)

    async def live(socket: WebSocket) -> None:
        await live_route(socket, services().visitors)

    base = _base_path()
    return [
        Route(f"{base}/{PLOTLY_URL}", plotly_script),
        WebSocketRoute(f"{base}/{LIVE_URL}", live),
    ]
