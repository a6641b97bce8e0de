"""Softmax Lab. Start it with `streamlit run app.py`."""

import streamlit as st

from softmax_ui.server import app_server, environment
from softmax_ui.widgets import frame


def main() -> None:
    # No icons: Streamlit would fetch them from Google to use as favicons.
    pages = [
        st.Page("pages/train.py", title="Train", default=True),
        st.Page("pages/gallery.py", title="Gallery"),
        st.Page("pages/inspect_model.py", title="Inspect", url_path="inspect"),
        st.Page("pages/try_it.py", title="Try it", url_path="try"),
        st.Page("pages/compare.py", title="Compare"),
        st.Page("pages/your_data.py", title="Your data", url_path="data"),
        st.Page("pages/softmax.py", title="How softmax works"),
        st.Page("pages/regression.py", title="Linear regression"),
    ]
    frame.show(st.navigation(pages, position="top"))


environment.check()
# With a function rather than a file, a cold link to any page goes through `main` too.
app = st.App(
    main,
    routes=app_server.routes(),
    middleware=app_server.middleware(),
    lifespan=app_server.lifespan,
)
