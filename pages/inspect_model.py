"""Inspect: what the model has learned, where it fails, and how it compares."""

import streamlit as st

from softmax_ui.state.url_state import section
from softmax_ui.views.inspect_model import probes, scores, weights
from softmax_ui.widgets.model_picker import require_evaluated_run, require_test_set

SECTIONS = {
    "weights": weights.show,
    "classes": scores.by_class,
    "confidence": scores.by_confidence,
    "suspects": probes.suspect_labels,
    "stress-test": probes.stress,
    "ladder": scores.ladder,
}

evaluated = require_evaluated_run("Inspect the model")
name = section("inspect", SECTIONS)
if name not in ("weights", "suspects"):
    require_test_set(evaluated)
with st.container(key=f"section-{name}"):
    SECTIONS[name](evaluated)
