"""What the regression page shows: its charts, its table and its limit on the learning rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.analysis.regression import LossSurface, along_feature
from softmax_core.data.dataset import Dataset
from softmax_core.progress import Progress, Work
from softmax_core.training.plan import choose_rows
from softmax_core.training.run import Run
from softmax_ui.charts.colours import BLUE, GREEN, GREY, ORANGE, PALETTE
from softmax_ui.charts.curves import epoch_span, zoom_key
from softmax_ui.charts.figures import Figure, axis, dots, figure, line, thinned, values
from softmax_ui.state.session import PageContext
from softmax_ui.text import chart_text
from softmax_ui.widgets import markup, progress

SHOWN_SAMPLES = 60  # few enough to see each residual
MAX_PARAMETERS = 40


@dataclass(frozen=True)
class Reference:
    """What a run is compared with: the loss surface and, for synthetic data, the truth."""

    dataset: Dataset
    surface: LossSurface
    truth: np.ndarray | None  # the parameters that made the data, if it is synthetic

    @cached_property
    def names(self) -> list[str]:
        if self.truth is not None:
            return ["w1", "w2", "w3", "bias"]
        return [*self.dataset.columns, "bias"]

    def path(self, run: Run | None) -> np.ndarray:
        """The parameters at each snapshot. Before a run, they stand at zero."""
        if run is None:
            return np.zeros((1, len(self.names)))
        return np.array([snapshot.parameters for snapshot in thinned(run.snapshots)])


def reference_for(context: PageContext, truth: np.ndarray | None) -> Reference:
    config, dataset = context.config, context.dataset
    key = ("loss surface", dataset.name, config.train_fraction, config.validation_fraction)

    def work() -> Work[LossSurface]:
        yield Progress("Solving least squares", 0.5)
        return LossSurface.of(dataset.train, choose_rows(config, dataset.train.targets)[0])

    return Reference(dataset, progress.result_of(context.workspace, key, work), truth)


def rate_limit(context: PageContext, ref: Reference) -> None:
    limit = ref.surface.critical_lr(context.config)
    if limit is None:
        st.caption("A limit on the learning rate is known only for constant-rate SGD.")
    else:
        over = ":material/warning: " if context.config.lr > limit else ""
        st.caption(f"{over}Above **{limit:.3g}**, full-batch descent must diverge.")


def explain_limit(run: Run, ref: Reference) -> None:
    config, limit = run.config, ref.surface.critical_lr(run.config)
    if limit and config.lr > limit:
        eigenvalue = ref.surface.top_eigenvalue(config.weight_decay)
        st.info(
            f"A learning rate of {config.lr:g} is past the limit. The loss is a bowl whose "
            rf"steepest curvature (the Hessian's top eigenvalue) is $\lambda = {eigenvalue:.3g}$. "
            rf"With momentum $m = {config.momentum:g}$, any rate above "
            rf"$2(1 + m) / \lambda = {limit:.3g}$ jumps across the bowl and lands higher up the "
            "other side, further out with every step."
        )
    elif limit and run.unstable:
        st.info(
            f"The rate is under the limit of {limit:.3g}, but that limit is for the whole batch. "
            "A small batch can be much steeper than the average, so it diverges sooner."
        )


def parameter_chart(ref: Reference, run: Run | None, epochs: int) -> Figure:
    goals, goal = (ref.surface.minimum, "exact") if ref.truth is None else (ref.truth, "true")
    largest = np.sort(np.argsort(-np.abs(goals[:-1]))[: len(PALETTE) - 2])
    # A real table's bias is the target's mean, which would dwarf the weights.
    shown = largest if ref.truth is None else range(len(goals))
    path, span = ref.path(run), epoch_span(run) if run else epochs
    when = [snapshot.epoch for snapshot in thinned(run.snapshots)] if run else [0]
    traces = []
    for k, colour in zip(shown, PALETTE, strict=False):
        name = chart_text(ref.names[k][:18])
        traces.append(line(name, when, path[:, k], colour))
        traces.append(
            line(f"{goal} {name}", [0, span], [goals[k]] * 2, colour, "dot", 1.2, showlegend=False)
        )
    y = axis(f"Value (dotted: {goal})", hoverformat=".4g", exponentformat="power")
    return figure(
        "Parameters by epoch", traces, axis("Epoch", range=[0, span]), y, uirevision=zoom_key(run)
    )


def fit_chart(ref: Reference, run: Run | None, feature: int) -> Figure:
    train = ref.dataset.train
    x, y = (np.array(thinned(each, SHOWN_SAMPLES)) for each in (train.inputs, train.targets))
    seen, fitted = along_feature(x, y, ref.path(run)[-1], feature)
    across, gaps = x[:, feature], np.full(len(x), np.nan)
    ends = [across.argmin(), across.argmax()]
    sticks = np.column_stack([across, across, gaps]), np.column_stack([seen, fitted, gaps])
    traces = [
        line("Residuals", sticks[0].ravel(), sticks[1].ravel(), GREY, width=1, hoverinfo="skip"),
        dots("Samples", across, seen, BLUE, size=6),
        line("Fit", across[ends], fitted[ends], ORANGE),
    ]
    name = chart_text(ref.dataset.columns[feature])
    y_axis = axis("Target, less other features", exponentformat="power")
    return figure(
        f"The fit along {name}", traces, axis(name), y_axis, uirevision=f"{zoom_key(run)} {feature}"
    )


def contour_chart(ref: Reference, run: Run | None, i: int, j: int) -> Figure:
    """The frame holds the start and the minimum. A diverging path simply leaves it."""
    minimum, path = ref.surface.minimum, ref.path(run)
    margin = max(0.6 * np.abs(minimum[[i, j]]).max(), 0.1)
    across, up = (
        np.linspace(min(0, minimum[k]) - margin, max(0, minimum[k]) + margin, 31) for k in (i, j)
    )
    heights = np.sqrt(ref.surface.slice(i, j, across, up).clip(min=0))
    contours = {
        "type": "contour",
        "x": values(across),
        "y": values(up),
        "z": values(heights.round(3 - int(np.log10(heights.max() or 1)))),
        "contours": {"coloring": "none"},
        "ncontours": 14,
        "line": {"color": "rgba(140,140,140,0.55)", "width": 1},
        "hovertemplate": "Root of the loss: %{z:.3g}<extra></extra>",
        "name": "Equal loss",
    }
    inside = np.clip(path, -1e3 * margin, 1e3 * margin)  # browsers cannot draw lines to 1e30
    traces = [
        contours,
        line("Path", inside[:, i], inside[:, j], BLUE),
        dots("Exact", minimum[[i]], minimum[[j]], GREEN, "star-open", 20),
        dots("Now", inside[-1:, i], inside[-1:, j], ORANGE, size=9),
    ]
    names = chart_text(ref.names[i]), chart_text(ref.names[j])
    x, y = (
        axis(n, range=[s[0], s[-1]], showgrid=False)
        for n, s in zip(names, (across, up), strict=True)
    )
    title = "The path over the loss contours of {} and {}".format(*names)
    return figure(title, traces, x, y, uirevision=f"{zoom_key(run)} {ref.dataset.name} {i} {j}")


def comparison(ref: Reference, run: Run | None) -> Markup:
    """In the data's own units. Of a wide table, only the weights that matter most."""
    strongest = np.argsort(-np.abs(ref.surface.minimum[:-1]), kind="stable")[:MAX_PARAMETERS]
    shown = [*np.sort(strongest), -1]
    digits = 10 if run and run.config.optimizer == "exact" else 5  # SGD has no more to give

    def column(parameters: np.ndarray) -> list[str]:
        in_units = ref.dataset.encoder.in_original_units(parameters[None, :-1], parameters[-1:])
        return [f"{value:.{digits}g}" for value in np.append(*in_units)[shown]]

    columns = {"Parameter": [ref.names[k] for k in shown]}
    if ref.truth is not None:
        columns["True"] = column(ref.truth)
    columns["Learned"] = column(ref.path(run)[-1]) if run else ["–"] * len(shown)
    columns["Exact"] = column(ref.surface.minimum)
    return markup.table(columns)


def footnote(ref: Reference) -> str:
    exact = "Exact is the least-squares solution: no line has a lower loss on these samples. "
    if ref.truth is not None:
        return exact + "It misses the truth a little, because the samples are noisy."
    return exact + "The table is in your data's own units, and the charts in standardised ones."
