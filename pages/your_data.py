"""Your data: train on your own table, or your own folders of pictures."""

import streamlit as st

from softmax_ui.state import session
from softmax_ui.views import your_data

workspace = session.workspace()
st.title("Train on your own data", anchor=False)
file = st.file_uploader(
    "A table, or a zip of pictures",
    max_upload_size=session.upload_megabytes(),
    help="It stays on the machine that runs this app, until you delete it.",
)
if file:
    your_data.preview(workspace, your_data.understand(workspace, file))
else:
    left, right = st.columns(2, gap="large")
    left.markdown(
        "**A table** has one example to a row, and one column to predict. CSV, TSV, xlsx and "
        "Parquet all work, and so does a label with 784 pixel columns.\n"
        "```text\nspecies, island,    mass\nAdelie,  Torgersen, 3750\nGentoo,  Biscoe,    5700\n```"
    )
    right.markdown(
        "**Pictures** go in a zip, with a folder for each class. Sizes and formats can be mixed, "
        "and `train/` and `test/` folders are respected.\n"
        "```text\npets.zip\n├─ cats/  tom.jpg …\n└─ dogs/  rex.png …\n```"
    )
    your_data.kept(workspace)
    st.caption(your_data.limits_text(workspace.limits))
