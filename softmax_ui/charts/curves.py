"""The learning curves: loss and accuracy against the epoch."""

import math
from collections.abc import Sequence
from typing import Any

from softmax_core.digest import digest
from softmax_core.training.run import Row, Run
from softmax_core.training.steering import changes
from softmax_ui.charts.colours import BLUE, GREEN, GREY, ORANGE, PALETTE
from softmax_ui.charts.figures import Figure, axis, figure, line, thinned

SPLIT_STYLES = {"train": (BLUE, "solid"), "validation": (GREEN, "dashdot"), "test": (ORANGE, "dot")}
GHOST_COLOURS = (GREY, PALETTE[3], PALETTE[6])
GHOST_REACH = 4  # times the run's own length: a longer ghost is cut, or it would squash the run
EARLY = 0.05  # the share of a curve, from its start, that may lie outside the frame


def curve_line(curve: Sequence[Row], column: str, name: str, *style: Any, **options: Any) -> dict:
    rows = thinned([row for row in curve if column in row])
    return line(name, [r["epoch"] for r in rows], [r[column] for r in rows], *style, **options)


def over_epochs(
    metric: str, traces: list[dict], epochs: float, floor: float | None = None
) -> Figure:
    """Loss or accuracy against the epoch. `floor` is the lowest loss that any model can have."""
    heights = [y for trace in traces for y in _framed(trace, metric)]
    if floor is not None and heights:
        traces = [*traces, line("Exact (the floor)", [0, epochs], [floor] * 2, GREEN, "dash", 1.4)]
        heights += [floor] * (floor > min(heights) / 1000)  # without noise, it is rounding error
    low, high = min(heights, default=0), max(heights, default=1 if metric == "accuracy" else 2.5)
    if metric == "accuracy":
        y = accuracy_axis("Accuracy", low, high)
    elif high > 50 * low > 0:
        limits = _padded(math.log10(low), math.log10(high), least=1)
        decades = math.ceil((limits[1] - limits[0]) / 7)
        log = {"type": "log", "dtick": decades, "exponentformat": "power"}
        y = axis("Loss (log scale)", range=limits, hoverformat=".4g", **log)
    else:
        limits = _padded(low, high, least=0.02 * high or 1)
        y = axis("Loss", range=limits, type="linear", hoverformat=".4g", exponentformat="power")
    x = axis("Epoch", range=[0, epochs or 1], hoverformat=".2f")
    return figure(f"{metric.title()} by epoch", traces, x, y, hovermode="x unified")


def accuracy_axis(title: str, low: float, high: float) -> dict[str, Any]:
    bottom, top = _padded(low, high, least=0.02)
    limits = [max(bottom, -0.004), min(top, 1.004)]
    return axis(title, range=limits, tickformat=".3~%", hoverformat=".2%")


def _framed(trace: dict, metric: str) -> list[float]:
    """The heights that must be in view. Every run starts alike, so a steep start is left out."""
    points = [(x, y) for x, y in zip(trace["x"], trace["y"], strict=True) if y is not None]
    heights = [y for _, y in points]
    if len(points) < 4 or (heights[-1] < heights[0]) == (metric == "accuracy"):
        return heights  # it has hardly begun, or it ends worse than it began
    return [y for x, y in points if x >= EARLY * points[-1][0]]


def _padded(low: float, high: float, least: float) -> list[float]:
    margin = max(0.05 * (high - low), (least - (high - low)) / 2)
    return [low - margin, high + margin]


def zoom_key(run: Run | None) -> str:
    """For a figure's `uirevision`: the same as a run grows, and different for another run."""
    return digest(run.fingerprint, repr(run.config)) if run else "no run"


def epoch_span(run: Run) -> float:
    """How far the epoch axis must reach. A solver's or a diverged run's end is not known ahead."""
    if run.status == "diverged" or run.config.is_exact:
        return run.curve[-1]["epoch"] or 1
    return run.config.epochs


def _is_unstable(run: Run | None) -> bool:
    return run is not None and (run.unstable or run.status == "diverged")


def _fits_beside(ghost: Run, run: Run | None, metric: str) -> bool:
    if metric == "loss" and _is_unstable(ghost) and not _is_unstable(run):
        return False  # its height would flatten the other curves
    if run and ghost.curve[-1]["epoch"] < EARLY * epoch_span(run):
        return False  # it lies wholly in the steep start, which the frame leaves out
    # A solver's iterations and SGD's epochs are not on one scale.
    return not run or run.config.is_exact == ghost.config.is_exact


def _steering_marks(run: Run, metric: str) -> list[dict]:
    marks = []
    # The labels keep clear of the curve: above a loss, and below an accuracy.
    end, edge = ("end", "top") if metric == "loss" else ("start", "bottom")
    clear = {"textposition": end, "yanchor": edge, "textangle": 0, "font": {"size": 11}}
    for before, after in changes(run.config):
        epoch = before.until / run.steps_per_epoch
        news = [f"rate {after.lr:g}"] * (after.lr != before.lr)
        text = ", ".join(news + [f"to epoch {after.epochs:,}"] * (after.epochs != before.epochs))
        side = "left" if epoch < 0.6 * run.config.epochs else "right"
        label = {"text": text, "xanchor": side, **clear}
        place = {"x0": epoch, "x1": epoch, "yref": "paper", "y0": 0, "y1": 1}
        style = {"color": GREY, "dash": "dash", "width": 1}
        marks.append({"type": "line", "line": style, "label": label, **place})
    return marks


def learning_curves(
    metric: str, run: Run | None, ghosts: Sequence[Run], epochs: int, floor: float | None = None
) -> Figure:
    """`ghosts` are earlier runs, each drawn as one thin line in its own colour."""
    traces, spans = [], [epoch_span(run)] if run else []
    for split, (colour, dash) in SPLIT_STYLES.items():
        if run and (column := f"{split}_{metric}") in run.scores:
            mode = "lines+markers" if len(run.curve) < 4 else "lines"
            means = split == "train" and run.classes and not run.config.is_exact
            name = "Train (running mean)" if means else split.title()
            traces.append(curve_line(run.curve, column, name, colour, dash, mode=mode))
    for ghost, colour in zip(ghosts, GHOST_COLOURS, strict=False):
        if _fits_beside(ghost, run, metric):
            split = "test" if ghost.n_test else "train"
            faded = {"opacity": 0.8, "showlegend": False}
            column, name = f"{split}_{metric}", f"Earlier run, {split}"
            reach = GHOST_REACH * (epoch_span(run) if run else math.inf)
            curve = [row for row in ghost.curve if row["epoch"] <= reach]
            traces.append(curve_line(curve, column, name, colour, "solid", 1.2, **faded))
            spans.append(curve[-1]["epoch"])
    chart = over_epochs(metric, traces, max(spans, default=epochs), floor)
    chart["layout"] |= {"uirevision": zoom_key(run), "showlegend": True}
    if run and run.config.is_exact:
        ticks = math.ceil(max(spans) / 8)
        chart["layout"]["xaxis"] |= axis("Solver step", dtick=ticks, hoverformat=".0f")
    if run and run.config.earlier:
        chart["layout"]["shapes"] = _steering_marks(run, metric)
    if not traces:
        hint = {"text": f"The {metric} is drawn here as it trains", "font": {"size": 15}}
        middle = {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5, "showarrow": False}
        chart["layout"]["annotations"] = [hint | middle]
    return chart
