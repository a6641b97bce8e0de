"""Step 4: decision regions in a plane, moving as the real trainer runs."""

from functools import cache

import numpy as np
import streamlit as st

from softmax_core.data.builtin.points import EDGE, SHAPES, points, with_squares
from softmax_core.data.dataset import Dataset
from softmax_core.from_scratch import linear
from softmax_core.settings import Setting
from softmax_core.training.run import Run
from softmax_ui.charts.colours import PALETTE
from softmax_ui.charts.curves import learning_curves
from softmax_ui.charts.figures import Figure, axis, dots, figure
from softmax_ui.server.tab import Parts
from softmax_ui.state import session
from softmax_ui.state.run_link import RunSettings
from softmax_ui.widgets import controls, pictures
from softmax_ui.widgets.live_panel import LivePanel, Moment

SHAPE = Setting("Points", SHAPES[0], "How the classes are laid out.", choices=SHAPES)
SQUARES = Setting("Add x₁², x₂² and x₁x₂", False, "Three more features for the same softmax layer.")
# For each shape: without the squares, and with them.
LESSONS = {
    "clusters": (
        "Straight lines can fence these three off from each other.",
        "Curves can do it too, but straight lines were enough.",
    ),
    "overlapping": (
        "Where classes overlap, even the best lines must get some points wrong.",
        "No curve can undo an overlap: some points must still be wrong.",
    ),
    "ring": (
        "No straight line can separate a ring from its centre. Try adding the squares.",
        "x₁² + x₂² is the squared distance from the centre, so the boundary can be a circle.",
    ),
    "crossed": (
        "No straight line can separate opposite corners. Try adding the squares.",
        "x₁x₂ is positive in two opposite corners, and negative in the other two.",
    ),
}
REACH = 1.05 * EDGE
SIDE = 360  # of the picture of the regions, in pixels


def show() -> None:
    choices = RunSettings("points", {"shape": SHAPE, "squares": SQUARES})
    shape, squares = choices["shape"], choices["squares"]
    context = session.context_for(points(shape, squares), choices)

    def draw(moment: Moment) -> Parts:
        loss = learning_curves("loss", moment.run, moment.ghosts, context.config.epochs)
        return {"plane": [_plane(context.dataset, moment.then), loss]}

    left, right = st.columns([1, 3], gap="large")
    with left, st.container(key="controls"):
        st.markdown(
            "Every sample is a point. Two classes tie where their logits are equal, which is "
            + ("now a curve, as $x$ has five features:" if squares else "always a straight line:")
        )
        st.latex(r"(w_A - w_B) \cdot x = b_B - b_A")
        choices.control("shape", format_func=str.capitalize)
        choices.control("squares")
        st.markdown(LESSONS[shape][squares])
        for name in controls.MAIN:
            controls.slider(context, name)
    with right:
        panel = LivePanel(context, draw)
        panel.charts("plane", height=400)
        panel.view("ghosts")


@cache
def _pixels() -> np.ndarray:
    """The features at the centre of each pixel of the picture, row by row from the top."""
    centres = REACH * (2 * np.arange(SIDE) + 1 - SIDE) / SIDE
    x1, x2 = np.meshgrid(centres, -centres)
    return with_squares(np.column_stack([x1.ravel(), x2.ravel()])).astype(np.float32)


def regions(run: Run) -> np.ndarray:
    """The class that wins at each pixel, (SIDE, SIDE)."""
    x = _pixels()[:, : run.weight.shape[1]]
    return linear(run.weight, run.bias, x).argmax(axis=1).reshape(SIDE, SIDE)


def _plane(dataset: Dataset, run: Run | None) -> Figure:
    traces, images = [], []
    for k, symbol in enumerate(("circle", "square", "triangle-up")[: len(dataset.classes)]):
        x1, x2 = dataset.train.inputs[dataset.train.targets == k, :2].T
        traces.append(dots(dataset.classes[k], x1, x2, PALETTE[k], symbol))
    if run:
        place = {"x": -REACH, "y": REACH, "sizex": 2 * REACH, "sizey": 2 * REACH}
        look = {"xref": "x", "yref": "y", "sizing": "stretch", "layer": "below", "opacity": 0.25}
        images.append({"source": pictures.by_class(regions(run)), **place, **look})
    x, y = (axis(name, range=[-REACH, REACH]) for name in dataset.columns[:2])
    return figure("Decision regions", traces, x, y, images=images, uirevision=dataset.name)
