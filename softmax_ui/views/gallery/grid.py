"""The paged grid of test samples."""

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.messages import count
from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import browser, markup, sample_views
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_picker import EvaluatedRun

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

    tiles = [_tile(evaluated, rival, row) for row in rows[page]]
    content = tag("div.sl-grid.rows" if is_table else "div.sl-grid", *tiles)
    browser.view(
        "grid",
        content if tiles else markup.note("Nothing fits these filters."),
        lambda row: choices.set(tile=int(row)),
    )


def _tile(evaluated: EvaluatedRun, rival: EvaluatedRun | None, row: int) -> Markup:
    predictions, classes, test = (
        evaluated.predictions,
        evaluated.dataset.classes,
        evaluated.dataset.test,
    )
    true, predicted = classes[predictions.true[row]], classes[predictions.predicted[row]]
    right, confidence = predictions.correct[row], f"{predictions.confidence[row]:.0%}"
    badge = tag("span.badge", "✓ " if right else "✗ ", confidence)
    name = sample_views.sample_name(test, row)
    spoken = f"{name}: true {true}, predicted {predicted}"
    return tag(
        "button.sl-tile" if right else "button.sl-tile.wrong",
        tag("span.sl-clip.sl-note", name) if sample_views.is_row(test) else "",
        tag("span.picture", sample_views.sample(evaluated.dataset, test, row), badge),
        tag("span.sl-clip", "True: ", true),
        tag("span.sl-clip", "Pred: ", tag("b", predicted)),
        tag("span.sl-clip", "Other: ", classes[rival.predictions.predicted[row]]) if rival else "",
        value=row,
        title=spoken,
        aria_label=f"{'Correct' if right else 'Mistake'}. {spoken}, {confidence} sure",
    )
