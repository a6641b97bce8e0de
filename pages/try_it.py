"""Try it: give the model something that it has never seen."""

import streamlit as st

from softmax_core.errors import LabError
from softmax_ui.state.url_state import section
from softmax_ui.views.try_it import pictures, rows, typed_row
from softmax_ui.widgets import browser, coefficients
from softmax_ui.widgets.model_picker import dataset_if_here, pick_run

FOR_IMAGES = {
    "draw": pictures.draw,
    "upload-photos": pictures.photos,
    "paint-on-a-test-image": pictures.paint,
    "pixel-table": rows.from_file,
}
FOR_PHOTOS = {name: FOR_IMAGES[name] for name in ("upload-photos", "draw", "paint-on-a-test-image")}
FOR_TABLES = {"type-a-row": typed_row.type_a_row, "upload-a-table": rows.from_file}

run = pick_run("Try the model", classifiers_only=False)
if not run.preparation:
    raise LabError("This model was trained on bare arrays in Python, so it cannot read files.")
dataset = dataset_if_here(run)
ways = FOR_TABLES if run.encoder else FOR_PHOTOS if dataset and dataset.has_photos else FOR_IMAGES
name = section(f"try {next(iter(ways))}", ways)  # each kind remembers its own section
with st.container(key=f"section-{name}"):
    ways[name](run)
if run.encoder and not run.classes:
    with st.expander("Coefficients"):
        browser.view("coefficients", coefficients.of_run(run))
