"""Saving, exporting and deleting a run."""

from collections.abc import Callable

import streamlit as st

from softmax_core.analysis.predictions import outputs_on_test
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.export.script import has_script, training_script
from softmax_core.progress import finish
from softmax_core.storage.model_file import model_bytes
from softmax_core.training.run import Run
from softmax_ui.server.workspace import Workspace
from softmax_ui.text import plain


def keep_button(workspace: Workspace, run: Run) -> None:
    """Says whether the run is saved, and offers to save it if not."""
    if workspace.runs.entry(run.id):
        st.badge("Saved", icon=":material/check:", color="gray")
    else:
        st.badge("Unsaved", color="orange")
        help = "Add this run to the saved runs."
        st.button("Keep", on_click=workspace.keep, args=(run,), help=help, key=f"keep-{run.id}")


def save_trouble(workspace: Workspace, key: str = "") -> None:
    for message in dict.fromkeys([workspace.save_error(key), workspace.runs.notice]):
        if message:
            st.warning(plain(message), icon=":material/save:")


def export_menu(run: Run, dataset: Dataset | None) -> None:
    """Each file is built when its button is pressed."""
    menu = st.popover("Export", icon=":material/download:", on_change="rerun", key="export")
    if not menu.open:
        return
    from softmax_core.export.spreadsheets import history_csv, predictions_csv

    def offer(label: str, ending: str, make: Callable[[], bytes | str], help: str) -> None:
        name = f"softmax-lab-{run.id}{ending}"
        menu.download_button(label, make, name, help=help, on_click="ignore", width="stretch")

    def predictions() -> bytes:
        assert dataset
        return predictions_csv(dataset.test, finish(outputs_on_test(run, dataset))[1], run.classes)

    help = (
        "The weights, class names and preprocessing, for the app, Python or `softmax-lab predict`."
    )
    offer("Model (.safetensors)", ".safetensors", lambda: model_bytes(run), help)
    if has_script(run):
        help = "Repeats this run with only torch and torchvision."
        offer("Training script (.py)", ".py", lambda: training_script(run), help)
    offer("History (.csv)", "-history.csv", lambda: history_csv(run), "A row for each epoch.")
    if dataset and len(dataset.test):
        offer("Test predictions (.csv)", "-predictions.csv", predictions, "A row for each sample.")


def attempt(change: Callable[[], None]) -> None:
    """In a dialog: make the change and close it, or stay open and say why not."""
    try:
        change()
    except LabError as error:
        st.error(plain(str(error)))
    else:
        st.rerun()


@st.dialog("Delete this?")
def confirm_deletion(consequence: str, delete: Callable[[], None]) -> None:
    st.markdown(plain(consequence))
    buttons = st.container(horizontal=True)
    if buttons.button("Yes, delete it", type="primary"):
        attempt(delete)
    if buttons.button("No, keep it"):
        st.rerun()
