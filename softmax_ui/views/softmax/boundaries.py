"""Step 4: decision regions in a plane, moving as the real trainer runs."""

import streamlit as st

from softmax_core.analysis.regions import decision_regions
from softmax_core.data.builtin.points import EDGE, SHAPES, points
from softmax_core.data.dataset import Dataset
from softmax_core.settings import Setting
from softmax_core.training.run import Run
from softmax_ui.charts.colours import PALETTE
from softmax_ui.charts.curves import learning_curves
from softmax_ui.charts.figures import Figure, axis, dots, figure, line
from softmax_ui.server.tab import Parts
from softmax_ui.state import session
from softmax_ui.state.run_link import RunSettings
from softmax_ui.widgets import controls
from softmax_ui.widgets.live_panel import LivePanel, Moment

SHAPE = Setting("Points", SHAPES[0], "How the classes are laid out.", choices=SHAPES)
LESSONS = {
    "clusters": "Straight lines can fence these three off from each other.",
    "overlapping": "Where classes overlap, even the best lines must get some points wrong.",
    "ring": "No straight line can separate a ring from its centre, however long it trains.",
    "crossed": "Each class sits in two opposite corners, so no straight line can separate them.",
}


def show() -> None:
    choices = RunSettings("points", {"shape": SHAPE})
    context = session.context_for(points(choices["shape"]), choices)

    def draw(moment: Moment) -> Parts:
        loss = learning_curves("loss", moment.run, moment.ghosts, context.config.epochs)
        return {"plane": [_plane(context.dataset, moment.then), loss]}

    left, right = st.columns([1, 3], gap="large")
    with left, st.container(key="controls"):
        st.markdown(
            "With two features, every sample is a point. Two classes tie where their logits are "
            "equal, and that is always a straight line:"
        )
        st.latex(r"(w_A - w_B) \cdot x = b_B - b_A")
        choices.control("shape", format_func=str.capitalize)
        st.markdown(LESSONS[choices["shape"]])
        for name in controls.MAIN:
            controls.slider(context, name)
    with right:
        panel = LivePanel(context, draw)
        panel.charts("plane", height=400)
        panel.view("ghosts")


def _plane(dataset: Dataset, run: Run | None) -> Figure:
    traces = []
    regions = decision_regions(run.weight, run.bias, 1.1 * EDGE) if run else []
    for corners, colour in zip(regions, PALETTE, strict=False):
        area: dict = {"fill": "toself", "opacity": 0.45, "showlegend": False, "hoverinfo": "skip"}
        traces.append(line("Region", corners[:, 0], corners[:, 1], colour, width=1, **area))
    symbols = ("circle", "square", "triangle-up")
    for k, name in enumerate(dataset.classes):
        x, y = dataset.train.inputs[dataset.train.targets == k].T
        traces.append(dots(name, x, y, PALETTE[k], symbols[k]))
    x, y = (axis(name, range=[-1.05 * EDGE, 1.05 * EDGE]) for name in dataset.columns)
    return figure("Decision regions", traces, x, y, uirevision=dataset.name)
