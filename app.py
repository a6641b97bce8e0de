"""Softmax Lab. Start it with `streamlit run app.py`."""

import streamlit as st

from softmax_ui import frame, server


def main() -> None:
    pages = [
        st.Page("pages/train.py", title="Train", icon=":material/play_circle:", default=True),
        st.Page("pages/gallery.py", title="Gallery", icon=":material/grid_view:"),
    ]
    frame.show(st.navigation(pages, position="top"))


# With a function rather than a file, a cold link to any page goes through `main` too.
app = st.App(main, routes=server.routes(), lifespan=server.lifespan)
