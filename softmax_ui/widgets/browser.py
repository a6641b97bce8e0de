"""Our browser components. They update in place, so nothing flickers and no zoom is lost."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st
from markupsafe import Markup

from softmax_ui.charts.figures import Figure
from softmax_ui.server.app_server import PLOTLY_URL

WEB = Path(__file__).parents[1] / "web"


@cache
def asset(name: str) -> str:
    return (WEB / name).read_text(encoding="utf-8")


def mount(
    name: str,
    key: str,
    data: Any,
    on_event: Callable[[Any], None] | None = None,
    width: Any = "stretch",
) -> None:
    """Show web/<name>.js. What it sends goes to `on_event`, before the page is run again."""

    def deliver() -> None:
        event = st.session_state[key].get("event")
        if on_event and event is not None:
            on_event(event)

    component = st.components.v2.component(name, js=asset(f"{name}.js"), isolate_styles=False)
    component(key=key, data=data, on_event_change=deliver, width=width)


def charts(key: str, *figures: Figure, height: int = 320) -> None:
    """Figures side by side, or one above the other where the window is narrow."""
    mount("charts", key, {"plotly": PLOTLY_URL, "figures": figures, "height": height})


def view(key: str, markup: Markup, on_click: Callable[[str], None] | None = None) -> None:
    """HTML made in Python. A click on a button sends that button's value."""
    mount("view", key, {"html": str(markup)}, on_click)


def live_charts(feed: str, key: str, height: int) -> None:
    """The same as `charts`, for figures that a feed pushes."""
    mount("charts", key, {"plotly": PLOTLY_URL, "part": f"{feed}/{key}", "height": height})


def live_view(
    feed: str, key: str, on_click: Callable[[str], None] | None = None, width: Any = "stretch"
) -> None:
    """The same as `view`. Without `on_click`, a button's value goes to the feed as a command."""
    data = {"part": f"{feed}/{key}", "commands": on_click is None}
    mount("view", key, data, on_click, width)
