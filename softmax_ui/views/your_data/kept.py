"""The data sets that a visitor has added, and the limits on a new one."""

from collections import Counter
from functools import partial

import streamlit as st

from softmax_core.data.splitting import MAX_CLASSES
from softmax_core.limits import Limits
from softmax_core.messages import count
from softmax_core.storage.uploads import Upload
from softmax_ui.server.workspace import Workspace
from softmax_ui.state import session
from softmax_ui.widgets import browser, markup, save_export
from softmax_ui.widgets.markup import tag


def use(upload: Upload) -> None:
    session.use_data(upload.name, classify=bool(upload.classes))
    st.switch_page("pages/train.py" if upload.classes else "pages/regression.py")


def limits_text(limits: Limits) -> str:
    from softmax_core.data.images.pictures import MAX_PIXELS

    return (
        f"The limits are {limits.cells:,} cells and {limits.features:,} encoded columns in a "
        f"table, {limits.images:,} pictures of up to {MAX_PIXELS / 1e6:g} megapixels in a zip, "
        f"and {MAX_CLASSES:,} classes."
    )


def show(workspace: Workspace) -> None:
    uploads = {upload.name: upload for upload in workspace.uploads()}
    action, _, name = st.session_state.pop("data action", "").partition(" ")
    if name in uploads and action == "use":
        use(uploads[name])
    elif name in uploads:
        what = f"“{uploads[name].title}” will be gone. Its saved runs stay, and can still predict."
        save_export.confirm_deletion(what, partial(workspace.delete_dataset, name))
    if not uploads:
        return

    def actions(name: str) -> object:
        buttons = (tag("button.sl-link", v.title(), value=f"{v} {name}") for v in ("use", "delete"))
        return tag("span.sl-actions", *buttons)

    def predicts(upload: Upload) -> str:
        kind = f"{upload.classes:,} classes" if upload.classes else "a number"
        return f"{upload.target} ({kind})" if upload.target else kind

    alike = Counter((upload.title, upload.target) for upload in uploads.values())

    def title(upload: Upload) -> str:
        """With the end of its name, if it needs that to be told from another."""
        return upload.title + f" ({upload.name[-4:]})" * (alike[upload.title, upload.target] > 1)

    columns: dict = {
        "Data set": map(title, uploads.values()),
        "Predicts": map(predicts, uploads.values()),
        "Samples": (f"{upload.samples:,}" for upload in uploads.values()),
        "For testing": (f"{upload.held_out:,}" for upload in uploads.values()),
        "On disk": (f"{u.size / 1e6:.2f} MB" if u.size else "Not kept" for u in uploads.values()),
        "": map(actions, uploads),
    }
    st.subheader(f"{count(len(uploads), 'data set')} kept", anchor=False)
    browser.view(
        "kept", markup.table(columns), lambda v: st.session_state.update({"data action": v})
    )
