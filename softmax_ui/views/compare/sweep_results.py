"""A sweep as it runs: the heat map, the means with their bands, and the winner."""

from collections.abc import Callable

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.data.builtin.synthetic import SYNTHETIC, Truth, is_synthetic
from softmax_core.messages import count
from softmax_core.settings import SETTINGS
from softmax_core.training.describe import describe
from softmax_core.training.experiments import MIN_GAP
from softmax_core.training.sweep import Cell, Sweep
from softmax_ui.charts.colours import PALETTE
from softmax_ui.charts.curves import accuracy_axis
from softmax_ui.charts.figures import Figure, axis, figure, line
from softmax_ui.server.live_sweep import LiveSweep
from softmax_ui.server.tab import Parts
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import plain, setting_text
from softmax_ui.views.compare.overlay import with_interval
from softmax_ui.widgets import browser, markup, progress, save_export
from softmax_ui.widgets.markup import tag

# The gap to the best that halves a cell's shade: in accuracy, and as a share of the best RMSE.
HALF_SHADE_ACCURACY, HALF_SHADE_RMSE = 0.02, 0.1


def show(
    workspace: Workspace, live: LiveSweep, finding: Callable[[Sweep], str] | None = None
) -> None:
    sweep, busy = live.sweep, not live.done

    def pick(index: str) -> None:
        st.session_state["cell"] = sweep.cells[int(index)]

    def draw() -> Parts:
        ended = "Finished" if sweep.complete else "Stopped"
        state = ended if live.done else live.jobs[0].progress.task
        done = f" · {sweep.finished_runs} of {sweep.total} runs on {sweep.dataset.title}"
        done += f" · {fixed_settings(sweep, sweep.dataset.target)}"
        bar = markup.bar(sweep.finished_runs / sweep.total)
        status = tag("b", state) + done + bar
        return {"sweep-progress": status, "heat-map": _heat_map(sweep), "bands": [_bands(sweep)]}

    progress.follow("sweep", live.jobs if busy else [], draw)
    browser.live_view("sweep", "sweep-progress")
    left, right = st.columns(2, gap="medium")
    with left:
        browser.live_view("sweep", "heat-map", pick)
    with right:
        browser.live_charts("sweep", "bands", height=290)
    for note in sweep.notes:
        st.caption(note)
    if busy:
        st.button("Cancel", on_click=live.cancel)
    elif live.error:
        st.error(plain(live.error))
    else:
        if finding and sweep.complete:
            st.info(finding(sweep))
        picked = st.session_state.get("cell")
        if cell := picked if picked in sweep.cells and picked.done else sweep.winner:
            _about(workspace, sweep, cell)
        elif any(cell.done for cell in sweep.cells):
            st.warning("Each setting that was tried had an unstable run, so none of them wins.")


def fixed_settings(sweep: Sweep, target: str = "") -> str:
    return describe(sweep.shared, target, without=[*sweep.axes, "validation_fraction"])


def _heat_map(sweep: Sweep) -> Markup:
    (across, columns), *rest = sweep.axes.items()
    down, rows = rest[0] if rest else (None, [""])
    winner = sweep.winner

    def square(index: int) -> Markup:
        cell = sweep.cells[index]
        if not cell.done:
            return tag("span.cell.pending", "·", style=markup.tint(0))
        if cell.trouble:
            text, strength = tag("span", "⚠", tag("br"), tag("small", cell.trouble)), -0.5
        else:
            text = tag("span", "★" * (cell is winner), cell.text())
            strength = shade(sweep, cell)
        return tag("button", text, value=index, style=markup.tint(strength), title=_label(cell))

    cells = [[square(x * len(rows) + y) for x in range(len(columns))] for y in range(len(rows))]
    side = f"{SETTINGS[down].label} ↓" if down else ""
    corner = tag("span", f"{SETTINGS[across].label} →", tag("br"), side)
    labels = [list(map(setting_text, each)) for each in (rows, columns)]
    grid = markup.matrix(corner, labels[0], labels[1], cells, wide=True)
    what = f"{_metric(sweep)} on {count(sweep.n_validation, 'held-back sample')}"
    what += f", the mean of {sweep.seeds} seeds" * (sweep.seeds > 1)
    return markup.note(f"{what}. The star is the best, and a click picks another.") + grid


def shade(sweep: Sweep, cell: Cell) -> float:
    """1 for the best score, falling with the gap to it, so that near ties look alike."""
    best = sweep.best_cells[0].score
    if sweep.dataset.classes:
        half = max(HALF_SHADE_ACCURACY, MIN_GAP / sweep.n_validation)
    else:
        half = HALF_SHADE_RMSE * best or 1e-12  # a fit without noise can be perfect
    return 1 / (1 + ((cell.score - best) / half) ** 2)


def _bands(sweep: Sweep) -> Figure:
    """The mean over the seeds, in a band from the lowest to the highest."""
    (across, columns), *rest = sweep.axes.items()
    mean = "Mean" if sweep.seeds > 1 else _metric(sweep)
    traces: list[dict] = []
    step = len(rest[0][1]) if rest else 1
    for y in range(step):
        cells, colour = sweep.cells[y::step], PALETTE[y % len(PALETTE)]
        # An error has no upper bound, so an unstable run's would flatten the rest.
        drawn = [c.done and bool(sweep.dataset.classes or not c.trouble) for c in cells]
        x = np.flatnonzero(drawn)
        if not len(x):
            continue
        scores = np.array([cells[i].scores() for i in x])  # (cells, seeds)
        name = f"{SETTINGS[rest[0][0]].label} {setting_text(rest[0][1][y])}" if rest else mean
        if sweep.seeds > 1:
            outline = np.r_[x, x[::-1]], np.r_[scores.min(axis=1), scores.max(axis=1)[::-1]]
            band = {"fill": "toself", "opacity": 0.5, "hoverinfo": "skip", "showlegend": not rest}
            traces.append(line("Range over seeds", *outline, colour, width=0) | band)
        marker = {"size": 8, "symbol": ["x" if cells[i].trouble else "circle" for i in x]}
        traces.append(
            line(name, x, scores.mean(axis=1), colour, mode="lines+markers", marker=marker)
        )
    ticks = {"tickvals": list(range(len(columns))), "ticktext": list(map(setting_text, columns))}
    x_axis = axis(SETTINGS[across].label, range=[-0.3, len(columns) - 0.7], **ticks)
    heights = [y for trace in traces for y in trace["y"]] or [0, 1]
    if sweep.dataset.classes:
        y_axis = accuracy_axis(_metric(sweep), min(heights), max(heights))
    else:
        y_axis = axis(_metric(sweep), hoverformat=".4g", rangemode="nonnegative")
    return figure(f"{_metric(sweep)} by setting", traces, x_axis, y_axis)


def _metric(sweep: Sweep) -> str:
    return "Validation accuracy" if sweep.dataset.classes else "Validation RMSE"


def _label(cell: Cell) -> str:
    return ", ".join(
        f"{SETTINGS[k].label.lower()} {setting_text(v)}" for k, v in cell.values.items()
    )


def summary(sweep: Sweep, cell: Cell) -> str:
    """The test score is shown only for the winner, so that it cannot sway the choice."""
    run, won = cell.runs[0], cell is sweep.winner
    role = "Picked" if not won else "Winner" if sweep.complete else "Best so far"
    unit = "" if run.classes else "an RMSE of "
    text = f"**{role}: {_label(cell)}**, with {unit}{cell.text()} on the validation split"
    text += f" (the mean of {sweep.seeds} seeds, {cell.range_text})." if sweep.seeds > 1 else "."
    if won and (ties := len(sweep.best_cells) - 1):
        text += f" It ties with {count(ties, 'other')}"
        text += ", and has the lowest validation loss." if run.classes else "."
    if cell.trouble:
        text += f" {'It' if sweep.seeds == 1 else 'At least one seed'} ended {cell.trouble}."
    if sweep.seeds > 1:
        first = cell.text(cell.scores()[0])
        text += f" The run to keep is that of seed {run.config.seed}, with {first}."
    if won and run.test:
        score = (
            with_interval(run.test["accuracy"], run.n_test)
            if run.classes
            else cell.text(run.test["rmse"])
        )
        text += f" On the test set, which had no say, that run scores {score}."
    return text


def _about(workspace: Workspace, sweep: Sweep, cell: Cell) -> None:
    run, settings = cell.runs[0], sweep.settings_on_all_data(cell)
    st.markdown(summary(sweep, cell))
    with st.container(horizontal=True, vertical_alignment="center"):
        share = settings["train_fraction"]
        help = f"Use these settings, on {'all' if share == 1 else f'{100 * share:g}%'} of the data."
        title, page = ("Train", "train") if run.classes else ("Linear regression", "regression")
        if st.button(f"Send to {title}", type="primary", help=help):
            name = sweep.dataset.name
            if is_synthetic(name):  # its name holds what was edited
                name, settings = SYNTHETIC, settings | Truth.from_name(name).edits
            session.use_data(name, bool(run.classes), **settings)
            st.switch_page(f"pages/{page}.py")
        save_export.keep_button(workspace, run)
    save_export.save_trouble(workspace, run.id)
