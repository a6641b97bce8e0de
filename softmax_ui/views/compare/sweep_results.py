"""A sweep as it runs: the heat map, the means with their bands, and the winner."""

from collections.abc import Callable
from dataclasses import asdict, replace

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.settings import SETTINGS
from softmax_core.training.plan import resolve
from softmax_core.training.sweep import Cell, Sweep
from softmax_ui.charts.colours import PALETTE
from softmax_ui.charts.figures import Figure, axis, figure, line
from softmax_ui.server.live_sweep import LiveSweep
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import plain, recipe, setting_text
from softmax_ui.views.compare.overlay import with_interval
from softmax_ui.widgets import browser, markup, progress, save_export
from softmax_ui.widgets.markup import tag


def show(
    workspace: Workspace, live: LiveSweep, finding: Callable[[Sweep], str] | None = None
) -> None:
    sweep, busy = live.sweep, not live.done

    def pick(index: str) -> None:
        st.session_state["cell"] = sweep.cells[int(index)]
        st.rerun()

    def draw() -> None:
        ended = "Finished" if sweep.complete else "Stopped"
        state = live.jobs[0].progress.task if busy else ended
        done = f" · {sweep.finished_runs} of {sweep.total} runs on {sweep.dataset.title}"
        done += f" · {recipe(resolve(sweep.base, sweep.dataset), without=sweep.axes)}"
        bar = markup.bar(sweep.finished_runs / sweep.total)
        browser.view("sweep-progress", tag("b", state) + done + bar)
        left, right = st.columns(2, gap="medium")
        with left:
            browser.view("heat-map", _heat_map(sweep), None if busy else pick)
        with right:
            browser.charts("bands", _bands(sweep), height=290)

    progress.poll_seldom(draw, busy, live.wait)
    if busy:
        st.button("Cancel", on_click=live.cancel)
    elif live.error:
        st.error(plain(live.error))
    else:
        if finding and sweep.complete:
            st.success(finding(sweep))
        picked = st.session_state.get("cell")
        if cell := picked if picked in sweep.cells and picked.done else sweep.winner:
            _about(workspace, sweep, cell)
        elif sweep.finished_runs:
            st.warning("No setting gave a stable run. Try lower learning rates.")


def _heat_map(sweep: Sweep) -> Markup:
    (across, columns), *rest = sweep.axes.items()
    down, rows = rest[0] if rest else (None, [""])
    stable = [cell.accuracy for cell in sweep.cells if cell.done and not cell.trouble]
    winner = sweep.winner

    def square(index: int) -> Markup:
        cell = sweep.cells[index]
        if not cell.done:
            return tag("span.cell.pending", "·", style=markup.tint(0))
        if cell.trouble:
            text, strength = tag("span", "⚠", tag("br"), tag("small", cell.trouble)), -0.5
        else:  # by rank, or one poor cell would leave the good ones all alike
            text = tag("span", "★" * (cell is winner), f"{cell.accuracy:.1%}")
            strength = (sum(each <= cell.accuracy for each in stable) / len(stable)) ** 2
        return tag("button", text, value=index, style=markup.tint(strength), title=_label(cell))

    cells = [[square(x * len(rows) + y) for x in range(len(columns))] for y in range(len(rows))]
    side = f"{SETTINGS[down].label} ↓" if down else ""
    corner = tag("span", f"{SETTINGS[across].label} →", tag("br"), side)
    labels = [list(map(setting_text, each)) for each in (rows, columns)]
    grid = markup.matrix(corner, labels[0], labels[1], cells, wide=True)
    note = markup.note("Validation accuracy. The star is the best, and a click picks another.")
    return note + grid


def _bands(sweep: Sweep) -> Figure:
    """The mean over the seeds, in a band from the lowest to the highest."""
    (across, columns), *rest = sweep.axes.items()
    traces, step = [], len(rest[0][1]) if rest else 1
    for y in range(step):
        cells, colour = sweep.cells[y::step], PALETTE[y % len(PALETTE)]
        x = np.array([i for i, cell in enumerate(cells) if cell.done])
        if not len(x):
            continue
        scores = np.array([cells[i].scores() for i in x])  # (cells, seeds)
        name = f"{SETTINGS[rest[0][0]].label} {setting_text(rest[0][1][y])}" if rest else "Mean"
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
    y_axis = axis("Validation accuracy", tickformat=".3~%", hoverformat=".2%")
    return figure("Validation accuracy by setting", traces, x_axis, y_axis)


def _label(cell: Cell) -> str:
    return ", ".join(
        f"{SETTINGS[k].label.lower()} {setting_text(v)}" for k, v in cell.values.items()
    )


def _about(workspace: Workspace, sweep: Sweep, cell: Cell) -> None:
    """The test score is shown only for the winner, so that it cannot sway the choice."""
    run, won = cell.runs[0], cell is sweep.winner
    text = f"**{'Winner' if won else 'Picked'}: {_label(cell)}**, "
    text += f"with {cell.accuracy:.1%} on the validation split."
    if won and run.test:
        accuracy = cell.scores("test_accuracy").mean()
        text += f" On the test set, which had no say: {with_interval(accuracy, run.n_test)}."
    st.markdown(text)
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Send to Train", type="primary", help="Use these settings, on all the data."):
            config = resolve(replace(sweep.base, **cell.values), sweep.dataset)
            usual = {name: SETTINGS[name].default for name in ("engine", "device")}
            chosen = {k: v for k, v in asdict(config).items() if k not in usual}
            session.use_data(sweep.dataset.name, True, **chosen)
            st.switch_page("pages/train.py")
        save_export.keep_button(workspace, run)
    save_export.save_trouble(workspace, run.id)
