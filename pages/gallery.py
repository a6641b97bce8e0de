"""Gallery: every test sample, with its true and predicted label."""

import streamlit as st

from softmax_ui.views.gallery import close_up, filters, grid, matrix
from softmax_ui.widgets.model_picker import require_evaluated_run, require_test_set

evaluated = require_evaluated_run("Right and wrong answers")
require_test_set(evaluated)
choices = filters.filter_choices(len(evaluated.dataset.classes))
with st.container():
    rival = filters.rival_of(evaluated, choices)
    choices.publish()

# The browser draws things in the order that they come, so what was asked for goes first.
close_up.show(evaluated, choices)
filter_row = st.container(horizontal=True)
left, right = st.columns([2, 1], gap="medium")
with left:
    grid.show(evaluated, rival, choices, filters.rows_to_show(evaluated, rival, choices))
with right:
    st.subheader(
        f"Confusion matrix: {evaluated.predictions.correct.mean():.1%} right", anchor=False
    )
    matrix.show(evaluated, choices)
with filter_row:
    filters.show(evaluated, rival, choices)
