"""Inspect: what the model has learned, where it fails, and how it compares."""

import streamlit as st

from softmax_ui.choices import section
from softmax_ui.current_model import require_subject, require_test_set
from softmax_ui.inspection import probes, scores, weights

SECTIONS = {
    "weights": weights.show,
    "classes": scores.by_class,
    "confidence": scores.by_confidence,
    "suspects": probes.suspect_labels,
    "stress-test": probes.stress,
    "ladder": scores.ladder,
}

subject = require_subject("Inspect the model")
name = section("inspect", SECTIONS)
if name not in ("weights", "suspects"):
    require_test_set(subject)
with st.container(key=f"section-{name}"):
    SECTIONS[name](subject)
