"""How softmax works, in five short steps."""

from functools import partial

import streamlit as st

from softmax_core.settings import Setting
from softmax_ui.state.url_state import UrlState
from softmax_ui.views.softmax import animals, boundaries, overflow, source_code

STEPS = {
    1: ("Predict", animals.prediction),
    2: ("Learn", animals.learning),
    3: ("Overflow", overflow.show),
    4: ("Boundaries", boundaries.show),
    5: ("The code", source_code.show),
}

st.title("How softmax works", anchor=False)
choices = UrlState("lesson", {"step": Setting("Step", 1, "The part to read.", (1, len(STEPS)))})
with st.container():
    choices.publish()
    animals.choices().publish()
    choices.tabs("step", {n: f"{n} · {name}" for n, (name, _) in STEPS.items()})
step = choices["step"]
with st.container(key=f"step-{step}"):
    STEPS[step][1]()
if step + 1 in STEPS:
    go_on = partial(choices.set, step=step + 1)
    st.button(f"Next: {STEPS[step + 1][0]}", on_click=go_on, key="next-step")
