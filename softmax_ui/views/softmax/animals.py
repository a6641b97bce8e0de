"""Steps 1 and 2: one animal, from its features to a prediction, and from its loss to a step."""

from dataclasses import replace

import numpy as np
import pandas as pd
import streamlit as st

from softmax_core.analysis.worked_example import Example
from softmax_core.formatting import number
from softmax_core.settings import Setting
from softmax_ui.charts.colours import BLUE, ORANGE
from softmax_ui.charts.figures import Figure, axis, dots, figure, line
from softmax_ui.state.url_state import UrlState
from softmax_ui.widgets import browser, markup

ANIMALS = ("Cat", "Dog", "Hen")
SAMPLE = {"Fur": 0.9, "Size": 0.3, "Climbs": 0.7, "Clucks": 0.0}
COLUMNS = [*SAMPLE, "Bias"]
START = [[1.0, -1.0, 2.0, -1.0, 0.0], [1.5, 2.0, -1.0, -1.0, 0.0], [-2.0, -0.5, 0.5, 3.0, 0.0]]
MAX_WEIGHT = 12  # at the lowest temperature, the largest exponential then still fits a float64
DECIMALS = 3  # weights are kept as they are shown, so that the sums on the page can be checked

FEATURES = {
    name.lower(): Setting(name, x, f"This animal's score for “{name.lower()}”.", (0, 1))
    for name, x in SAMPLE.items()
}
WEIGHTS = {
    f"{animal}-{column}".lower(): Setting(f"{animal}'s {column}", w, "", (-MAX_WEIGHT, MAX_WEIGHT))
    for animal, row in zip(ANIMALS, START, strict=True)
    for column, w in zip(COLUMNS, row, strict=True)
}
CONTROLS = {
    "temperature": Setting(
        "Temperature, T",
        1.0,
        "Low makes the model surer and high less sure, but the winner never changes.",
        (0.1, 10),
        stops=(0.1, 0.2, 0.3, 0.5, 0.7, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0),
    ),
    "animal": Setting("True class", "dog", "What it really is.", choices=("cat", "dog", "hen")),
    "eta": Setting(
        "Learning rate, η",
        0.5,
        "How far one step moves the weights.",
        (0.1, 2),
        stops=(0.1, 0.2, 0.5, 1.0, 2.0),
    ),
    "shift": Setting(
        "Add to every logit", 90, "Slide either way until the naive version breaks.", (-150, 150)
    ),
}


def choices() -> UrlState:
    return UrlState("animals", FEATURES | WEIGHTS | CONTROLS)


def current() -> Example:
    """The sample and its weights, as the reader has left them."""
    chosen = choices()
    cells = np.array([chosen[name] for name in WEIGHTS]).reshape(len(ANIMALS), -1)
    true = ANIMALS.index(chosen["animal"].title())
    return Example(np.array([chosen[n] for n in FEATURES]), cells[:, :-1], cells[:, -1], true)


def _cells(example: Example) -> np.ndarray:
    return np.column_stack([example.weight, example.bias])


def _set_weights(cells: np.ndarray) -> None:
    values = cells.clip(-MAX_WEIGHT, MAX_WEIGHT).round(DECIMALS).ravel().tolist()
    pairs = zip(WEIGHTS.items(), values, strict=True)
    choices().set(**{name: None if w == weight.default else w for (name, weight), w in pairs})
    # A table remembers its edits, so new weights need a new table.
    st.session_state["weights version"] = st.session_state.get("weights version", 0) + 1


def _restart() -> None:
    choices().set(**dict.fromkeys(FEATURES))
    _set_weights(np.array(START))


def _step() -> None:
    before = current()
    _set_weights(_cells(before.stepped(choices()["eta"])))
    st.session_state["last step"] = before, current()


def _editor() -> Example:
    example = current()
    key = f"weights-{st.session_state.get('weights version', 0)}"

    def read_table() -> None:
        cells = _cells(example)
        for row, edits in st.session_state[key]["edited_rows"].items():
            for column, value in edits.items():
                cells[int(row), COLUMNS.index(column)] = value or 0
        _set_weights(cells)

    st.markdown("**The sample, $x$**")
    for place, name in zip([*st.columns(2), *st.columns(2)], FEATURES, strict=True):
        with place:
            choices().widget(st.slider, name, min_value=0.0, max_value=1.0, step=0.05)
    st.markdown("**The weights $W$ and biases $b$** (double-click to edit)")
    limits: dict = {"min_value": -MAX_WEIGHT, "max_value": MAX_WEIGHT, "step": 10**-DECIMALS}
    cell = st.column_config.NumberColumn(format="%.3f", width=58, **limits)
    config = dict.fromkeys(COLUMNS, cell)
    table = pd.DataFrame(_cells(example), ANIMALS, COLUMNS)
    st.data_editor(table, key=key, on_change=read_table, column_config=config, disabled=["_index"])
    st.button("Start again", on_click=_restart, type="tertiary", icon=":material/undo:")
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
        choices().control("temperature")
        example = replace(example, temperature=choices()["temperature"])
        likeliest = example.likeliest
        columns: dict = {
            "Animal": ANIMALS,
            "Logit o →": (f"{o:z.3f}" for o in example.logits),
            "Exponential →": map(number, example.exponentials),
            "Probability p": map(markup.share, example.probabilities),
        }
        marked = likeliest[0] if len(likeliest) == 1 else None
        browser.view("flow", markup.table(columns, marked))
        st.markdown(verdict(example))


def verdict(example: Example) -> str:
    best, *tied = example.likeliest
    if tied:
        names = ", ".join(ANIMALS[k] for k in (best, *tied[:-1])) + f" and {ANIMALS[tied[-1]]}"
        return (
            f"**{names} tie**, each with a logit of {example.logits[best]:z.3f} and a probability "
            f"of {example.probabilities[best]:.1%}, so no one class is the likeliest."
        )
    pairs = zip(example.weight[best], example.x, strict=True)
    terms = " + ".join(f"({w:zg})({x:g})" for w, x in pairs)
    return (
        f"The prediction is the likeliest class: **{ANIMALS[best]}**. Its logit is "
        f"${terms} + ({example.bias[best]:zg}) = {example.logits[best]:z.3f}$, and its "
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
            names = {name.lower(): name for name in ANIMALS}
            choices().tabs("animal", names, label_visibility="visible")
            choices().control("eta")
            st.button("Take one SGD step", on_click=_step, type="primary")
        columns: dict = {
            "Animal": ANIMALS,
            "Probability p": map(markup.share, example.probabilities),
            "Label y": example.one_hot.astype(int),
            "Gradient p − y": (f"{g:+z.3f}" for g in example.gradient),
            "Squared error's gradient": (f"{g:+z.3f}" for g in example.squared_error_gradient),
        }
        browser.view("gradient", markup.table(columns, marked=example.true))
        with st.container():
            before, after = st.session_state.get("last step", (example, None))
            if after and after.same_as(example):
                _what_moved(before, example)
        browser.charts("losses", _two_losses(example), height=230)
        st.caption(
            "Far to the left the model is sure and wrong. Squared error is flat there, so it has "
            "almost no slope to learn from, while cross-entropy stays steep."
        )


def _what_moved(before: Example, after: Example) -> None:
    moved = _cells(after) - _cells(before)
    changes = {n: [f"{v:+z.3f}" for v in moved[:, k]] for k, n in enumerate(COLUMNS)}
    browser.view("moved", markup.table({"The step moved": ANIMALS, **changes}, marked=after.true))
    old, new = number(before.cross_entropy), number(after.cross_entropy)
    st.markdown(
        f"The loss went from {old} to **{new}**." if old != new else f"The loss is still {new}."
    )


def _two_losses(example: Example) -> Figure:
    now, best_other = example.logits[example.true], np.delete(example.logits, example.true).max()
    logits = np.linspace(min(now, best_other - 6), max(now, best_other + 4), 50)
    others = [example.with_true_logit(logit) for logit in logits]
    traces = []
    for name, title, colour, dash in [
        ("cross_entropy", "Cross-entropy", BLUE, "solid"),
        ("squared_error", "Squared error", ORANGE, "dot"),
    ]:
        here = getattr(example, name)
        label = f"{title}: {here:.3f}"
        traces.append(line(label, logits, [getattr(each, name) for each in others], colour, dash))
        traces.append(dots("Now", [now], [here], colour, size=10) | {"showlegend": False})
    return figure("Two losses", traces, axis("The true class's logit"), axis("Loss"))
