"""Gallery: every test sample, with its true and predicted label."""

import streamlit as st

from softmax_ui import gallery, session
from softmax_ui.current_model import require_model

bench = session.open_bench()
st.title("What the model gets right and wrong", anchor=False)
choices = gallery.filter_choices(len(bench.dataset.classes))
with st.container():
    choices.publish()
subject = require_model(bench)

rows = gallery.filters(subject, choices)
left, right = st.columns([2, 1], gap="medium")
with left:
    gallery.grid(subject, choices, rows)
with right:
    st.subheader(f"Confusion matrix: {subject.predictions.correct.mean():.1%} right", anchor=False)
    gallery.confusion_matrix(subject, choices)
gallery.close_up(subject)
