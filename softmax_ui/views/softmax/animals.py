"""Steps 1 and 2: one animal, from its features to a prediction, and from its loss to a step."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from softmax_core.analysis.worked_example import Example
from softmax_ui.charts.colours import BLUE, ORANGE
from softmax_ui.charts.figures import Figure, axis, dots, figure, line
from softmax_ui.text import number
from softmax_ui.widgets import browser, markup

ANIMALS = ("Cat", "Dog", "Hen")
FEATURES = ("Fur", "Size", "Climbs", "Clucks")
START = Example(
    x=np.array([0.9, 0.3, 0.7, 0.0]),
    weight=np.array([[1.0, -1.0, 2.0, -1.0], [1.5, 2.0, -1.0, -1.0], [-2.0, -0.5, 0.5, 3.0]]),
    bias=np.zeros(3),
)
KEEP: Any = {"persist_state": "session"}


def current() -> Example:
    """The sample and its weights, as the reader has left them."""
    return st.session_state.setdefault("example", START)


def change_to(example: Example, before: Example | None = None) -> None:
    st.session_state.update(example=example, before=before)
    # A table remembers its edits, so new weights need a new table.
    st.session_state["edition"] = st.session_state.get("edition", 0) + 1


def _editor() -> Example:
    example, key = current(), f"weights-{st.session_state.get('edition', 0)}"

    def read_sliders() -> None:
        x = np.array([st.session_state[name] for name in FEATURES])
        st.session_state.update(example=replace(current(), x=x), before=None)

    def read_table() -> None:
        cells = np.column_stack([current().weight, current().bias])
        for row, edits in st.session_state[key]["edited_rows"].items():
            for column, value in edits.items():
                cells[int(row), [*FEATURES, "Bias"].index(column)] = value or 0
        edited = replace(current(), weight=cells[:, :-1], bias=cells[:, -1])
        st.session_state.update(example=edited, before=None)

    st.markdown("**The sample, $x$**")
    places = [*st.columns(2), *st.columns(2)]
    for place, name, value in zip(places, FEATURES, example.x, strict=True):
        st.session_state[name] = float(value)
        help = f"This animal's score for “{name.lower()}”, from 0 to 1."
        place.slider(name, 0.0, 1.0, step=0.05, key=name, on_change=read_sliders, help=help)
    st.markdown("**The weights $W$ and biases $b$** (double-click to edit)")
    table = pd.DataFrame(example.weight, ANIMALS, list(FEATURES)).assign(Bias=example.bias)
    cell = st.column_config.NumberColumn(min_value=-10, max_value=10, format="%.2f", width=55)
    config = dict.fromkeys(map(str, table), cell)
    st.data_editor(table, key=key, on_change=read_table, column_config=config, disabled=["_index"])
    st.button(
        "Start again", on_click=change_to, args=(START,), type="tertiary", icon=":material/undo:"
    )
    return example


def prediction() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        example = _editor()
    with right:
        st.markdown(
            "Each animal has a row of weights. Multiplying them by the features and adding up "
            "gives its score, the **logit**. Logits can be any size or sign, so **softmax** makes "
            "each one positive with $e^{o}$, then divides by the total so that they add up to 1."
        )
        st.latex(r"o = Wx + b \qquad p_k = \frac{e^{o_k / T}}{\sum_j e^{o_j / T}}")
        temperature = st.select_slider(
            "Temperature, T",
            [0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0],
            1.0,
            help="Low makes the model surer and high less sure, but the winner never changes.",
            key="temperature",
            **KEEP,
        )
        example = replace(example, temperature=temperature)
        best = int(example.logits.argmax())
        columns: dict = {
            "Animal": ANIMALS,
            "Logit o →": map(number, example.logits),
            "Exponential →": map(number, example.exponentials),
            "Probability p": map(markup.share, example.probabilities),
        }
        browser.view("flow", markup.table(columns, marked=best))
        terms = " + ".join(
            rf"({w:.2f})({x:.2f})" for w, x in zip(example.weight[best], example.x, strict=True)
        )
        st.markdown(
            f"The prediction is the likeliest class: **{ANIMALS[best]}**. Its logit is "
            f"${terms} + ({example.bias[best]:.2f}) = {example.logits[best]:.3f}$, and its "
            f"probability is {number(example.exponentials[best])} out of a total of "
            f"{number(example.exponentials.sum())}."
        )


def learning() -> None:
    left, right = st.columns([2, 3], gap="large")
    with left:
        example = _editor()
    with right:
        st.markdown(
            "The label $y$ is **one-hot**: 1 for the true class and 0 for the rest. "
            "**Cross-entropy** measures how surprised the model is by it, and its gradient is "
            "simply $p - y$. One step of SGD moves each weight against that, in proportion to "
            "its feature."
        )
        st.latex(r"L = -\log p_\text{true} \qquad W \leftarrow W - \eta\,(p - y)\,x^\top")
        with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
            true = st.segmented_control(
                "True class",
                ANIMALS,
                default="Dog",
                required=True,
                help="What this animal really is.",
                key="true-class",
                on_change=lambda: st.session_state.update(before=None),
                **KEEP,
            )
            help = "How far one step moves the weights."
            rates = [0.1, 0.2, 0.5, 1.0, 2.0]
            lr = st.select_slider("Learning rate, η", rates, 0.5, help=help, key="eta", **KEEP)
            example = replace(example, true=ANIMALS.index(true))
            step = example.stepped(lr), example
            st.button("Take one SGD step", on_click=change_to, args=step, type="primary")
        columns: dict = {
            "Animal": ANIMALS,
            "Probability p": map(markup.share, example.probabilities),
            "Label y": example.one_hot.astype(int),
            "Gradient p − y": (f"{g:+.3f}" for g in example.gradient),
            "Squared error's gradient": (f"{g:+.3f}" for g in example.squared_error_gradient),
        }
        browser.view("gradient", markup.table(columns, marked=example.true))
        with st.container():
            if before := st.session_state.get("before"):
                _what_moved(before, example)
        browser.charts("losses", _two_losses(example), height=230)
        st.caption(
            "Far to the left the model is sure and wrong. Squared error is flat there, so it has "
            "almost no slope to learn from, while cross-entropy stays steep."
        )


def _what_moved(before: Example, after: Example) -> None:
    moved = np.column_stack([after.weight - before.weight, after.bias - before.bias])
    changes = {n: [f"{v:+.3f}" for v in moved[:, k]] for k, n in enumerate([*FEATURES, "Bias"])}
    browser.view("moved", markup.table({"The step moved": ANIMALS, **changes}, marked=after.true))
    st.markdown(f"The loss went from {before.cross_entropy:.3f} to **{after.cross_entropy:.3f}**.")


def _two_losses(example: Example) -> Figure:
    now, best_other = example.logits[example.true], np.delete(example.logits, example.true).max()
    logits = np.linspace(min(now, best_other - 6), max(now, best_other + 4), 50)
    others = [example.with_true_logit(logit) for logit in logits]
    traces = []
    for name, colour, dash in [("cross_entropy", BLUE, "solid"), ("squared_error", ORANGE, "dot")]:
        here = getattr(example, name)
        label = f"{'Cross-entropy' if colour == BLUE else 'Squared error'}: {here:.3f}"
        traces.append(line(label, logits, [getattr(each, name) for each in others], colour, dash))
        traces.append(dots("Now", [now], [here], colour, size=10) | {"showlegend": False})
    return figure("Two losses", traces, axis("The true class's logit"), axis("Loss"))
