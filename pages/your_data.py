"""Your data: train on your own table, or your own folders of pictures."""

import streamlit as st

from softmax_ui.state import session
from softmax_ui.views.your_data import kept
from softmax_ui.widgets import whole_work

workspace = session.workspace()
st.title("Train on your own data", anchor=False)
file = st.file_uploader(
    "A table, or a zip of pictures",
    max_upload_size=session.upload_megabytes(),
    help="It goes no further than the machine that runs this app.",
)
if file:
    from softmax_ui.views.your_data import upload  # its readers take a moment to import

    upload.show(workspace, file)
else:
    left, right = st.columns(2, gap="large")
    left.markdown(
        "**A table** has one example to a row, and one column to predict from numbers, categories, "
        "dates or text. CSV, Excel, ods, JSON, Parquet and NumPy files all work.\n"
        "```text\nspecies, island,    mass\nAdelie,  Torgersen, 3750\nGentoo,  Biscoe,    5700\n```"
    )
    right.markdown(
        "**Pictures** go in a zip, with a folder for each class. Sizes and formats can be mixed, "
        "and `train/` and `test/` folders are respected.\n"
        "```text\npets.zip\n├─ cats/  tom.jpg …\n└─ dogs/  rex.png …\n```"
    )
    kept.show(workspace)
    st.caption(f"{whole_work.how_long()} {kept.limits_text(workspace.limits)}")
