"""The look that all charts share."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Figure = dict[str, Any]  # Plotly's JSON form, which is far quicker to build than a graph object

MAX_POINTS = 400  # per line: a long run must not send more with every update


def axis(title: str, **options: Any) -> dict[str, Any]:
    faint = "rgba(128,128,128,0.2)"
    base = {"gridcolor": faint, "zerolinecolor": faint}
    return {"title": {"text": title, "standoff": 8}, **base, **options}


def figure(name: str, traces: list[dict], x: dict, y: dict, **layout: Any) -> Figure:
    """`name` is what a screen reader announces.

    New data ends the reader's zoom, unless the layout has a `uirevision` and that stays the same.
    """
    clear = "rgba(0,0,0,0)"
    base = {
        "meta": name,
        "xaxis": x,
        "yaxis": y,
        "paper_bgcolor": clear,
        "plot_bgcolor": clear,
        "margin": {"l": 62, "r": 12, "t": 30, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "bgcolor": clear},
    }
    return {"data": traces, "layout": base | layout}


def values(array: Any) -> list:
    """Numbers for JSON, which has no NaN or infinity."""
    array = np.asarray(array, dtype=np.float64)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def line(
    name: str, x: Any, y: Any, colour: str, dash: str = "solid", width: float = 2.2, **options: Any
) -> dict[str, Any]:
    style = {"color": colour, "dash": dash, "width": width}
    trace = {"type": "scatter", "mode": "lines", "name": name, "line": style}
    return {**trace, "x": values(x), "y": values(y), **options}


def dots(name: str, x: Any, y: Any, colour: str, symbol: str = "circle", size: int = 7) -> dict:
    marker = {"color": colour, "symbol": symbol, "size": size}
    return line(name, x, y, colour, mode="markers", marker=marker)


def thinned(items: Sequence | np.ndarray, most: int = MAX_POINTS) -> list:
    """Every nth item, and always the last."""
    return [*items[: -1 : math.ceil(len(items) / most) or 1], *items[-1:]]
