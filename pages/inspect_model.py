"""Inspect: what the model has learned, where it fails, and how it compares."""

import streamlit as st

from softmax_ui.state.url_state import section
from softmax_ui.views.inspect_model import probes, report, scores, weights
from softmax_ui.widgets.model_picker import require_evaluated_run, require_test_set

SECTIONS = {
    "weights": weights.show,
    "report": report.show,
    "confidence": scores.by_confidence,
    "suspects": probes.suspect_labels,
    "stress-test": probes.stress,
    "ladder": scores.ladder,
}

evaluated = require_evaluated_run("Inspect the model")
# Weights come first where they are pictures.
first = "weights" if evaluated.dataset.is_images else "report"
name = section("inspect", dict.fromkeys([first, *SECTIONS]))
if name not in ("weights", "report", "suspects"):
    require_test_set(evaluated)
with st.container(key=f"section-{name}"):
    SECTIONS[name](evaluated)
