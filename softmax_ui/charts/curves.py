"""The learning curves: loss and accuracy against the epoch."""

import math
from collections.abc import Sequence
from typing import Any

from softmax_core.training.run import Row, Run
from softmax_ui.charts.colours import BLUE, GREEN, GREY, ORANGE
from softmax_ui.charts.figures import Figure, axis, figure, line, thinned

SPLIT_STYLES = {"train": (BLUE, "solid"), "validation": (GREEN, "dashdot"), "test": (ORANGE, "dot")}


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
