"""The paged grid of test samples."""

import numpy as np
import streamlit as st

from softmax_core.messages import count
from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import browser, markup, sample_views
from softmax_ui.widgets.model_picker import EvaluatedRun
from softmax_ui.widgets.tiles import tiles

PAGE_SIZE = 48


def show(
    evaluated: EvaluatedRun, rival: EvaluatedRun | None, choices: UrlState, rows: np.ndarray
) -> None:
    is_table = sample_views.is_row(evaluated.dataset.test)
    with st.container(horizontal=True, vertical_alignment="center"):
        page = choices.pager(len(rows), PAGE_SIZE, count(len(rows), "row" if is_table else "image"))
        if choices.chosen.keys() & {"true", "predicted", "versus"}:
            st.button(
                "Clear filters", on_click=choices.reset, type="tertiary", icon=":material/close:"
            )

    other = rival.predictions if rival else None
    grid = tiles(evaluated.dataset, evaluated.predictions, rows[page], other)
    content = grid if len(rows) else markup.note("Nothing fits these filters.")
    browser.view("grid", content, lambda row: choices.set(tile=int(row)))
