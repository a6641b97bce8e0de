"""The Gallery's parts: filters, the grid of tiles, the confusion matrix and the close-up."""

import math
from functools import partial

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core.analysis.predictions import ORDERS, OUTCOMES
from softmax_core.settings import Setting
from softmax_ui import browser, markup, pictures
from softmax_ui.choices import Choices
from softmax_ui.current_model import Subject
from softmax_ui.markup import tag
from softmax_ui.text import count

PAGE_SIZE = 48
MOST_CLASSES = 26  # in the matrix
ANY = -1


def filter_choices(n_classes: int) -> Choices:
    classes = (ANY, n_classes - 1)
    settings = {
        "show": Setting("Show", "all", "Every answer, the wrong or the right.", choices=OUTCOMES),
        "true": Setting("True class", ANY, "What the sample really is.", classes),
        "predicted": Setting("Predicted class", ANY, "What the model took it for.", classes),
        "sort": Setting("Sort by", "index", "The order of the tiles.", choices=ORDERS),
        "page": Setting("Page", 1, "Which page of the grid to show.", (1, 1_000_000)),
    }
    choices = Choices("gallery", settings)
    for name in ("true", "predicted"):
        if choices[name] >= n_classes:  # left from a data set with more classes
            choices.set(**{name: None})
    return choices


def filters(subject: Subject, choices: Choices) -> np.ndarray:
    """The filter row, in which each option counts what it would leave. Returns the rows to show."""
    predictions, classes = subject.predictions, subject.dataset.classes
    true, predicted = (None if choices[n] == ANY else choices[n] for n in ("true", "predicted"))
    show, first_page = choices["show"], partial(choices.set, page=None)

    def outcome_label(outcome: str) -> str:
        return f"{outcome.title()} ({predictions.matching(outcome, true, predicted).sum():,})"

    def class_picker(name: str, candidates: np.ndarray) -> None:
        counts = np.bincount(candidates, minlength=len(classes))
        labels = {ANY: "Any"} | {k: f"{c} ({counts[k]:,})" for k, c in enumerate(classes)}
        choices.widget(
            st.selectbox, name, then=first_page, options=labels, format_func=labels.get, width=190
        )

    with st.container(horizontal=True):
        outcomes: dict = {"options": OUTCOMES, "format_func": outcome_label, "required": True}
        choices.widget(st.segmented_control, "show", then=first_page, **outcomes)
        class_picker("true", predictions.true[predictions.matching(show, None, predicted)])
        class_picker("predicted", predictions.predicted[predictions.matching(show, true, None)])
        choices.control(
            "sort",
            then=first_page,
            format_func=lambda s: s.replace("-", " ").capitalize(),
            width=170,
        )
    return predictions.ordered(predictions.matching(show, true, predicted), choices["sort"])


def grid(subject: Subject, choices: Choices, rows: np.ndarray) -> None:
    pages = max(1, math.ceil(len(rows) / PAGE_SIZE))
    page = min(choices["page"], pages)
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, icon, to in [("Previous", "left", page - 1), ("Next", "right", page + 1)]:
            turn, icon = partial(choices.set, page=to), f":material/chevron_{icon}:"
            st.button(label, icon=icon, on_click=turn, disabled=not 1 <= to <= pages)
        jump: dict = {
            "min_value": 1,
            "max_value": pages,
            "label_visibility": "collapsed",
            "width": 70,
        }
        choices.widget(st.number_input, "page", page, **jump)
        st.caption(f"of {count(pages, 'page')} · {count(len(rows), 'image')}", width="content")
        if any(choices[name] != choices.settings[name].default for name in ("true", "predicted")):
            clear = partial(choices.set, show=None, true=None, predicted=None, page=None)
            st.button("Clear filters", on_click=clear, type="tertiary", icon=":material/close:")

    tiles = [_tile(subject, row) for row in rows[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]]
    content = tag("div.sl-grid", *tiles) if tiles else markup.note("Nothing fits these filters.")
    browser.view("grid", content, lambda row: st.session_state.update(close_up=int(row)))


def _tile(subject: Subject, row: int) -> Markup:
    predictions, classes = subject.predictions, subject.dataset.classes
    true, predicted = classes[predictions.true[row]], classes[predictions.predicted[row]]
    right, confidence = predictions.correct[row], f"{predictions.confidence[row]:.0%}"
    image = tag("img", src=pictures.grey(subject.dataset.test.inputs[row]), alt="")
    spoken = f"No. {row}: true {true}, predicted {predicted}, {confidence} sure"
    return tag(
        "button.sl-tile" if right else "button.sl-tile.wrong",
        tag("span.picture", image, tag("span.badge", "✓ " if right else "✗ ", confidence)),
        tag("span.sl-clip", "True: ", true),
        tag("span.sl-clip", "Pred: ", tag("b", predicted)),
        value=row,
        title=spoken,
        aria_label=f"{'Correct' if right else 'Mistake'}. {spoken}",
    )


def confusion_matrix(subject: Subject, choices: Choices) -> None:
    counts, classes = subject.predictions.confusion, subject.dataset.classes
    mistakes = counts - np.diag(np.diag(counts))
    involved = mistakes.sum(axis=0) + mistakes.sum(axis=1)
    shown = np.sort(np.argsort(-involved, kind="stable")[:MOST_CLASSES])
    picked = choices["true"], choices["predicted"]
    worst, best = max(mistakes.max(), 1), max(counts.max(), 1)

    def cell(true: int, predicted: int) -> Markup:
        n, right = counts[true, predicted], true == predicted
        colour, strength = (pictures.BLUE, n / best) if right else (pictures.ORANGE, n / worst)
        spoken = f"True {classes[true]}, predicted {classes[predicted]}: {n:,}"
        return tag(
            "button",
            n or "·",
            value=f"{true},{predicted}",
            style=f"background:rgba{(*colour, round(0.04 + 0.62 * float(strength) ** 0.6, 2))}",
            title=spoken,
            aria_label=spoken,
            aria_pressed=str((true, predicted) == picked).lower(),
        )

    def pick(value: str) -> None:
        pair = tuple(map(int, value.split(",")))
        true, predicted = (None, None) if pair == picked else pair
        choices.set(true=true, predicted=predicted, show=None, page=None)

    cells = [tag("span.corner.sl-note", "Predicted →", tag("br"), "True ↓")]
    cells += [tag("span.top.sl-clip", classes[k]) for k in shown]
    for true in shown:
        cells += [tag("span.side.sl-clip", classes[true]), *(cell(true, k) for k in shown)]
    columns = f"grid-template-columns:max-content repeat({len(shown)},minmax(1.55rem,4rem))"
    hint = "Click a cell to see its samples, and again to see them all."
    if len(shown) < len(classes):
        hint += f" These are the {len(shown)} most confused of {len(classes)} classes."
    browser.view("matrix", tag("div.sl-matrix", *cells, style=columns) + markup.note(hint), pick)


def close_up(subject: Subject) -> None:
    """The tile that was clicked, large, with every class's probability."""
    row, predictions = st.session_state.get("close_up"), subject.predictions
    if row not in range(len(predictions.true)):
        return
    classes, true = subject.dataset.classes, int(predictions.true[row])
    verdict = "correct" if predictions.correct[row] else "a mistake"

    def forget() -> None:
        del st.session_state["close_up"]

    @st.dialog(f"Test sample {row}: {verdict}", width="medium", on_dismiss=forget)
    def dialog() -> None:
        caption = f"True: {classes[true]} · Predicted: {classes[predictions.predicted[row]]}"
        image = markup.picture(pictures.grey(subject.dataset.test.inputs[row]), caption)
        odds = markup.odds(predictions.probabilities[row], classes, true)
        browser.view("detail", tag("div.sl-detail", image, odds))

    dialog()
