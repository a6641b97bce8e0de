"""Gallery: every test sample, with its true and predicted label."""

import streamlit as st

from softmax_ui.current_model import require_subject, require_test_set
from softmax_ui.gallery import close_up, filters, grid, matrix

subject = require_subject("Right and wrong answers")
require_test_set(subject)
choices = filters.filter_choices(len(subject.dataset.classes))
with st.container():
    rival = filters.rival_of(subject, choices)
    choices.publish()

# The browser draws things in the order that they come, so what was asked for goes first.
close_up.show(subject)
filter_row = st.container(horizontal=True)
left, right = st.columns([2, 1], gap="medium")
with left:
    grid.show(subject, rival, choices, filters.rows_to_show(subject, rival, choices))
with right:
    st.subheader(f"Confusion matrix: {subject.predictions.correct.mean():.1%} right", anchor=False)
    matrix.show(subject, choices)
with filter_row:
    filters.show(subject, rival, choices)
