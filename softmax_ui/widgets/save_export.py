"""Saving, exporting and deleting a run."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.export.script import has_script, training_script
from softmax_core.progress import finish
from softmax_core.storage.model_file import model_bytes
from softmax_core.training.run import Run
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.text import plain
from softmax_ui.widgets.run_status import BUTTONS


def keep(workspace: Workspace, run: Run) -> None:
    """Save the run for good. It is then the latest, so it is also the one that the pages show."""
    workspace.runs.add(run, keep=True)
    if dataset := session.dataset_if_here(run):
        session.picked_run().reset()
        session.show_run(run, dataset, move_sliders=False)


def keep_button(workspace: Workspace, run: Run) -> None:
    """Says whether the run is saved, and offers to save it if not."""
    if workspace.runs.is_kept(run.id):
        st.badge("Saved", icon=":material/check:", color="gray")
    else:
        icon, help = BUTTONS["Keep"]
        action = partial(keep, workspace, run)
        st.button("Keep", f"keep-{run.id}", help, action, icon=f":material/{icon}:")


def save_trouble(workspace: Workspace, key: str = "") -> None:
    for message in dict.fromkeys([workspace.save_error(key), *workspace.runs.notices]):
        if message:
            st.warning(plain(message), icon=":material/save:")


def export_menu(run: Run | None, dataset: Dataset | None) -> None:
    """Each file is built when its button is pressed."""
    menu = st.popover("Export", icon=":material/download:", on_change="rerun", key="export")
    if not (menu.open and run):
        return
    from softmax_core.export.spreadsheets import history_csv, predictions_csv

    def offer(label: str, ending: str, make: Callable[[], bytes | str], help: str) -> None:
        name = f"softmax-lab-{run.id}{ending}"
        menu.download_button(label, make, name, on_click="ignore", width="stretch")
        menu.caption(help)  # a tooltip would cover the button above

    def coefficients() -> bytes:
        from softmax_core.analysis.coefficients import Coefficients, coefficients_of
        from softmax_core.export.coefficients import coefficients_csv

        found = finish(coefficients_of(run, dataset)) if dataset else Coefficients.of(run)
        return coefficients_csv(found)

    def predictions() -> bytes:
        assert dataset
        return finish(predictions_csv(run, dataset))

    help = "For the app, Python or `softmax-lab predict`."
    offer("Model (.safetensors)", ".safetensors", lambda: model_bytes(run), help)
    if has_script(run):
        help = "Repeats this run with only torch and torchvision."
        offer("Training script (.py)", ".py", lambda: training_script(run), help)
    running = (
        " The train columns are running means." if run.classes and not run.config.is_exact else ""
    )
    offer(
        "History (.csv)",
        "-history.csv",
        lambda: history_csv(run),
        f"A row for each epoch.{running}",
    )
    if run.encoder:
        help = "In your own units, and enough to score a row in a spreadsheet."
        offer("Coefficients (.csv)", "-coefficients.csv", coefficients, help)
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
