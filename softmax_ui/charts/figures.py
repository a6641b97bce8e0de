"""The look that all charts share, and the learning curves."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from softmax_core.training.run import Row, Run

Figure = dict[str, Any]  # Plotly's JSON form, which is far quicker to build than a graph object

BLUE, ORANGE, GREEN, GREY = "#2E8BD0", "#E08A00", "#009E73", "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", "#D55E00", "#B3A700", GREY)  # after Okabe–Ito
SPLIT_STYLES = {"train": (BLUE, "solid"), "validation": (GREEN, "dashdot"), "test": (ORANGE, "dot")}
MAX_POINTS = 400  # per line: a long run must not send more with every update


def axis(title: str, **options: Any) -> dict[str, Any]:
    faint = "rgba(128,128,128,0.2)"
    base = {"gridcolor": faint, "zerolinecolor": faint}
    return {"title": {"text": title, "standoff": 8}, **base, **options}


def figure(name: str, traces: list[dict], x: dict, y: dict, **layout: Any) -> Figure:
    """`name` is what a screen reader announces."""
    clear = "rgba(0,0,0,0)"
    base = {
        "meta": name,
        "xaxis": x,
        "yaxis": y,
        "paper_bgcolor": clear,
        "plot_bgcolor": clear,
        "margin": {"l": 62, "r": 12, "t": 30, "b": 44},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "bgcolor": clear},
        "uirevision": name,  # while this stays the same, Plotly keeps the reader's zoom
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


def curve_line(curve: Sequence[Row], column: str, name: str, *style: Any, **options: Any) -> dict:
    rows = [row for row in thinned(curve) if column in row]
    return line(name, [r["epoch"] for r in rows], [r[column] for r in rows], *style, **options)


def over_epochs(metric: str, traces: list[dict], epochs: float) -> Figure:
    """Loss or accuracy against the epoch. The y axis follows the curves, wherever they go."""
    heights = [y for trace in traces for y in trace["y"] if y]
    if metric == "accuracy":
        y = axis("Accuracy", tickformat=".3~%", hoverformat=".2%")
    elif heights and max(heights) > 50 * min(heights):
        decades = math.ceil((math.log10(max(heights)) - math.log10(min(heights))) / 6)
        log = {"type": "log", "dtick": decades, "exponentformat": "power"}
        y = axis("Loss (log scale)", hoverformat=".4g", **log)
    else:
        y = axis("Loss", type="linear", hoverformat=".4g")
    if not traces:
        y["range"] = [0, 1 if metric == "accuracy" else 2.5]
    x = axis("Epoch", range=[0, epochs], hoverformat=".2f")
    return figure(f"{metric.title()} by epoch", traces, x, y, hovermode="x unified")


def epoch_span(run: Run) -> float:
    """How far the epoch axis must reach. A solver's or a diverged run's end is not known ahead."""
    if run.status == "diverged" or run.config.optimizer == "exact":
        return run.curve[-1]["epoch"] or 1
    return run.config.epochs


def _blew_up(run: Run | None) -> bool:
    return run is not None and (run.unstable or run.status == "diverged")


def learning_curves(
    metric: str, run: Run | None, ghost: Run | None, epochs: int, floor: float | None = None
) -> Figure:
    if metric == "loss" and _blew_up(ghost) and not _blew_up(run):
        ghost = None  # its height would flatten the run that replaced it
    traces = []
    for split, (colour, dash) in SPLIT_STYLES.items():
        column = f"{split}_{metric}"
        if run and column in run.scores:
            mode = "lines+markers" if len(run.curve) < 4 else "lines"
            traces.append(curve_line(run.curve, column, split.title(), colour, dash, mode=mode))
    for split, (_, dash) in SPLIT_STYLES.items():
        column = f"{split}_{metric}"
        if ghost and column in ghost.scores:
            faded = {"opacity": 0.55, "legendgroup": "ghost", "showlegend": split == "train"}
            traces.append(curve_line(ghost.curve, column, "Previous", GREY, dash, 1.4, **faded))
    longest = max([epoch_span(each) for each in (run, ghost) if each], default=epochs)
    if floor is not None and traces:
        traces.append(line("Exact (the floor)", [0, longest], [floor, floor], GREEN, "dash", 1.4))
    chart = over_epochs(metric, traces, longest)
    if not run and not ghost:
        hint = {"text": f"The {metric} is drawn here as it trains", "font": {"size": 15}}
        middle = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5, "showarrow": False}
        chart["layout"]["annotations"] = [hint | middle]
    return chart
