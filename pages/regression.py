"""Linear regression: the same layer and the same loop, with squared error for the loss."""

import streamlit as st

from softmax_ui.state import session
from softmax_ui.state.url_state import write_url
from softmax_ui.views.regression import curve, fit

if run_id := st.session_state.pop("predict with", None):
    session.picked_run().set(run=run_id)
    st.switch_page("pages/try_it.py")

heading = st.container(horizontal=True, vertical_alignment="center")
with heading:
    st.title("Fit a linear regression", anchor=False, width="content")
    # Not remembered across pages, as those that lead here mean the linear fit.
    part = st.segmented_control(
        "Part",
        ["Linear fit", "Noisy curve"],
        default="Noisy curve" if st.query_params.get("view") == "curve" else "Linear fit",
        required=True,
        label_visibility="collapsed",
        key="regression-part",
    )
write_url({"view": "curve" if part == "Noisy curve" else None})
curve.show() if part == "Noisy curve" else fit.show(heading)
