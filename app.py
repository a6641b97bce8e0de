"""Softmax Lab. Start it with `streamlit run app.py`."""

import streamlit as st

from softmax_ui import frame, server


def main() -> None:
    # No icons: Streamlit would fetch them from Google to use as favicons.
    pages = [
        st.Page("pages/train.py", title="Train", default=True),
        st.Page("pages/gallery.py", title="Gallery"),
        st.Page("pages/softmax.py", title="How softmax works"),
        st.Page("pages/regression.py", title="Linear regression"),
    ]
    frame.show(st.navigation(pages, position="top"))


# With a function rather than a file, a cold link to any page goes through `main` too.
app = st.App(main, routes=server.routes(), lifespan=server.lifespan)
