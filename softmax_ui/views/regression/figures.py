"""What the linear fit shows: its charts, its table and its explanations."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.ranking import largest
from softmax_core.analysis.regression import LossSurface, along_feature, loss_surface
from softmax_core.data.dataset import Dataset
from softmax_core.formatting import digits, number
from softmax_core.progress import Work
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import choose_rows
from softmax_core.training.run import Run
from softmax_ui.charts.colours import BLUE, GREEN, GREY, ORANGE, PALETTE
from softmax_ui.charts.curves import epoch_span, learning_curves, zoom_key
from softmax_ui.charts.figures import Figure, axis, dots, figure, line, thinned
from softmax_ui.server.tab import Parts
from softmax_ui.state.session import PageContext
from softmax_ui.text import chart_text
from softmax_ui.widgets import coefficients, progress
from softmax_ui.widgets.live_panel import Moment
from softmax_ui.widgets.markup import note, tag

SHOWN_SAMPLES = 60  # few enough to see each residual
ACTIONS = {"report on": "Report", "predict with": "Predict new rows"}  # by key of the session
MAX_LINES = 6
MAX_MOMENTS = 150  # along a run's path: more are slower to draw, and look no different


@dataclass(frozen=True)
class Reference:
    """What a run is compared with: the loss surface and, for synthetic data, the truth."""

    dataset: Dataset
    surface: LossSurface
    truth: np.ndarray | None  # the parameters that made the data, if it is synthetic
    shares: tuple[float, float] = (1.0, 0.0)  # of the data, for training and for validation

    @cached_property
    def names(self) -> list[str]:
        if self.truth is not None:
            return ["w1", "w2", "w3", "bias"]
        return [*self.dataset.columns, "bias"]

    @cached_property
    def start(self) -> np.ndarray:
        """Zero weights. On a real table, training starts from the target's mean as the bias."""
        bias = self.dataset.train.targets.mean() if self.truth is None else 0
        return np.append(np.zeros(len(self.names) - 1), bias)

    @cached_property
    def suggested_axes(self) -> list[int]:
        """The parameters to look at first: on a real table, the strongest weights."""
        if self.truth is not None:
            return [1, 3, 2, 0]
        return [*map(int, largest(np.abs(self.surface.minimum[:-1]))), len(self.names) - 1]

    def path(self, run: Run | None) -> np.ndarray:
        """The parameters at each snapshot. Before a run, there is only the start."""
        if run is None:
            return self.start[np.newaxis]
        return np.array([snapshot.parameters for snapshot in thinned(run.snapshots, MAX_MOMENTS)])


def reference_for(context: PageContext, truth: np.ndarray | None, config: TrainConfig) -> Reference:
    """On the samples that a run with these settings trains on."""
    dataset, shares = context.dataset, (config.train_fraction, config.validation_fraction)
    key = ("loss surface", dataset.name, shares)

    def work() -> Work[LossSurface]:
        return loss_surface(dataset.train, choose_rows(config, dataset.train.targets)[0])

    return Reference(dataset, progress.result_of(context.workspace, key, work), truth, shares)


def draw(refs: list[Reference], epochs: int, i: int, j: int, moment: Moment) -> Parts:
    run = moment.run
    shares = run and (run.config.train_fraction, run.config.validation_fraction)
    ref = next((each for each in refs if each.shares == shares), refs[0])
    loss = learning_curves("loss", run, moment.ghosts, epochs, ref.surface.min_loss)
    why, table = run and explanation(run, ref), comparison(ref, run) + note(footnote(ref))
    return {
        "explanation": tag("div.sl-alert.info", why) if why else Markup(),
        "curves": [loss, parameter_chart(ref, run, epochs)],
        "maps": [fit_chart(ref, moment.then, i), contour_chart(ref, moment.then, i, j)],
        "comparison": table,
        "actions": _actions(run),
    }


def draw_alone(epochs: int, moment: Moment) -> Parts:
    """Without a reference: the loss, and the coefficients."""
    run = moment.run
    return {
        "explanation": Markup(),
        "curves": [learning_curves("loss", run, moment.ghosts, epochs)],
        "comparison": coefficients.of_run(run) if run else Markup(),
        "actions": _actions(run),
    }


def _actions(run: Run | None) -> Markup:
    """Always there, so that the page does not jump when a run ends."""
    buttons = []
    for key, label in ACTIONS.items():
        state = {"disabled": "", "title": "Train a model first."}
        if run and run.status != "running":
            state = {"value": f"{key} {run.id}"}
        buttons.append(tag("button.sl-button", tag("p", label), **state))
    return tag("div.sl-buttons", *buttons)


def explanation(run: Run, ref: Reference) -> str:
    """Why the run blew up, or ended far from the exact fit. Or nothing."""
    config, limit = run.config, ref.surface.critical_lr(run.config)
    full_batch = config.batch_size == run.n_train
    if limit and config.lr > limit:
        eigenvalue = ref.surface.top_eigenvalue(config.weight_decay)
        return (
            f"A learning rate of {config.lr:g} is past the limit. The loss is a bowl whose "
            f"steepest curvature (the Hessian's top eigenvalue) is λ = {eigenvalue:.3g}. "
            f"With momentum m = {config.momentum:g}, any rate above "
            f"2(1 + m) / λ = {limit:.3g} jumps across the bowl and lands higher up the "
            "other side, further out with every step."
        )
    if limit and run.unstable and not full_batch:
        return (
            f"The rate is under the limit of {limit:.3g}, but that limit is for the whole batch. "
            f"A batch of {config.batch_size:,} can curve more steeply, and so overshoot sooner."
        )
    if limit and run.unstable and config.momentum:
        return (
            f"The rate is under the limit of {limit:.3g}, so it will settle, given more epochs. "
            "Until then, momentum swings it from side to side."
        )
    if run.status != "finished" or run.unstable:
        return ""
    parameters = run.snapshots[-1].parameters
    if not (cause := ref.surface.shortfall(parameters, config, run.steps)):
        return ""
    remedy = "a lower learning rate" + " or a larger batch" * (not full_batch)
    advice = {
        "weight decay": "Weight decay pulls the weights toward zero, as it is meant to.",
        "too few steps": "It has not had enough steps: train longer, or use the exact optimizer.",
        "steps too large": f"Its steps keep jumping round the minimum: try {remedy}.",
        "unknown": "Try more epochs or another learning rate, or use the exact optimizer.",
    }
    loss, best = number(run.scores["train_loss"]), number(ref.surface.min_loss)
    gap = f"its loss is {loss} against {best}"
    if run.scores["train_loss"] < 1.25 * ref.surface.min_loss:
        gap = f"its loss is close, {loss} against {best}, but its weights are not"
    return f"This run ended short of the exact fit: {gap}. {advice[cause]}"


def parameter_chart(ref: Reference, run: Run | None, epochs: int) -> Figure:
    goals, goal = (ref.surface.minimum, "exact") if ref.truth is None else (ref.truth, "true")
    strongest = np.sort(largest(np.abs(goals[:-1]), MAX_LINES))
    # A real table's bias is the target's mean, which would dwarf the weights.
    shown = strongest if ref.truth is None else range(len(goals))
    path, span = ref.path(run), epoch_span(run) if run else epochs
    when = [snapshot.epoch for snapshot in thinned(run.snapshots, MAX_MOMENTS)] if run else [0]
    traces = []
    for k, colour in zip(shown, PALETTE, strict=False):
        name = chart_text(ref.names[k][:18])
        traces.append(line(name, when, path[:, k], colour))
        traces.append(
            line(f"{goal} {name}", [0, span], [goals[k]] * 2, colour, "dot", 1.2, showlegend=False)
        )
    y = axis(f"Value (dotted: {goal})", hoverformat=".4g", exponentformat="power")
    x = axis("Solver step" if run and run.config.is_exact else "Epoch", range=[0, span])
    return figure("Parameters by epoch", traces, x, y, uirevision=zoom_key(run))


def fit_chart(ref: Reference, run: Run | None, feature: int) -> Figure:
    train = ref.dataset.train
    x, y = (np.array(thinned(each, SHOWN_SAMPLES)) for each in (train.inputs, train.targets))
    targets, fitted = along_feature(x, y, ref.path(run)[-1], feature)
    across = x[:, feature]
    ends = [across.argmin(), across.argmax()]
    residuals = np.stack([across, targets, across, fitted], axis=1).reshape(-1, 2, 2)
    traces = [
        _strokes("Residuals", residuals),
        dots("Samples", across, targets, BLUE, size=6),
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
    margin = max(0.6 * np.abs(minimum - ref.start)[[i, j]].max(), 0.1)
    low, high = np.minimum(ref.start, minimum) - margin, np.maximum(ref.start, minimum) + margin
    frame = [[low[k], high[k]] for k in (i, j)]
    corners = np.array(list(itertools.product(*frame)))
    clipped = np.clip(path, low - 1e3 * margin, high + 1e3 * margin)  # 1e30 cannot be drawn
    traces = [
        _strokes("Equal loss", ref.surface.contours(i, j, corners, 12), opacity=0.55),
        line("Path", clipped[:, i], clipped[:, j], BLUE),
        dots("Exact", minimum[[i]], minimum[[j]], GREEN, "star-open", 20),
        dots("Now", clipped[-1:, i], clipped[-1:, j], ORANGE, size=9),
    ]
    names = chart_text(ref.names[i]), chart_text(ref.names[j])
    x, y = (axis(n, range=r, showgrid=False) for n, r in zip(names, frame, strict=True))
    title = "The path over the loss contours of {} and {}".format(*names)
    return figure(title, traces, x, y, uirevision=f"{zoom_key(run)} {ref.dataset.name} {i} {j}")


def _strokes(name: str, strokes: np.ndarray, **options: Any) -> dict:
    """Separate lines, (lines, points, 2), as one trace: Plotly lifts its pen at a NaN."""
    x, y = np.pad(strokes, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan).reshape(-1, 2).T
    return line(name, x, y, GREY, width=1, hoverinfo="skip", **options)


def comparison(ref: Reference, run: Run | None) -> Markup:
    columns: dict = {} if ref.truth is None else {"True": ref.truth}
    columns |= {"Learned": run and run.snapshots[-1].parameters, "Exact": ref.surface.minimum}
    exact = bool(run and run.config.is_exact)
    return coefficients.table(ref.names, columns, ref.dataset.encoder, exact)


def footnote(ref: Reference) -> str:
    text = "Exact is the least-squares solution: no line has a lower loss on these samples. "
    if ref.truth is None:
        text += "The table is in your data's own units, and the charts in standardised ones."
        weights = len(ref.names) - 1
        return text + f" {MAX_LINES} of the {weights:,} weights are charted." * (
            weights > MAX_LINES
        )
    if np.allclose(ref.surface.minimum, ref.truth, rtol=1e-9, atol=1e-9):
        return text + "With no noise in the samples, it is the truth."
    if np.linalg.matrix_rank(ref.surface.hessian) < len(ref.truth):
        return text + "It misses the truth, as there are fewer samples than parameters."
    miss = digits(np.abs(ref.surface.minimum - ref.truth).max(), 2)
    return text + f"It misses the truth by up to {miss}, because the samples are noisy."
