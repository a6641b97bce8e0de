"""Compare: saved runs side by side, sweeps over settings, and ready-made experiments."""

import streamlit as st

from softmax_ui.state.url_state import section
from softmax_ui.views.compare import saved, sweeps

SECTIONS = {"saved-runs": saved.show, "sweep": sweeps.by_hand, "experiments": sweeps.ready_made}

st.title("Compare runs", anchor=False)
name = section("compare section", SECTIONS)
with st.container(key=f"section-{name}"):
    SECTIONS[name]()
