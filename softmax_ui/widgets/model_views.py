"""A classifier's weights and its confusion matrix as HTML, for a page or a notebook."""

import re
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.explanations import weight_maps
from softmax_core.analysis.predictions import Predictions
from softmax_core.analysis.ranking import largest
from softmax_core.data.dataset import Dataset
from softmax_core.features import feature_kind
from softmax_core.formatting import digits
from softmax_core.training.run import Run
from softmax_ui.widgets import markup, pictures, sample_views
from softmax_ui.widgets.markup import tag

MAX_MATRIX_CLASSES = 26
MAX_CLASSES, MAX_FEATURES, MAX_WORDS = 20, 12, 8


def class_weights(dataset: Dataset, run: Run | None, snapshot: int = -1) -> Markup:
    """Each class's weights as a picture. Before there are any, an example of each class."""
    classes, train = dataset.classes[:MAX_CLASSES], dataset.train
    more = f" These are the first {len(classes)} of {len(dataset.classes):,} classes."
    more *= classes != dataset.classes
    if not dataset.is_images:
        blank = np.zeros((len(classes), len(dataset.columns)))
        weight = run.snapshots[snapshot].weight if run else blank
        words = dataset.encoder.word_count if dataset.encoder else 0
        plain, weight = len(dataset.columns) - words, weight[:MAX_CLASSES]
        view = _by_word(weight[:, plain:], classes, dataset, more) if words else Markup()
        if plain:
            view += _by_column(weight[:, :plain], classes, dataset.columns[:plain], more)
        return view
    if run is None:
        firsts = [int(np.argmax(train.targets == k)) for k in range(len(classes))]
        examples = [sample_views.image(train, row) for row in firsts]
        note = f"The classes to tell apart. Their weights form here.{more}"
        return markup.strip(note, examples, classes)
    sources = weight_pictures(run.snapshots[snapshot].weight[:MAX_CLASSES], run.config.features)
    images = (tag("img", src=source, alt="") for source in sources)
    legend = feature_kind(run.config.features).legend
    return markup.strip(f"Each class's weights: {legend}{more}", images, classes)


def weight_pictures(weights: np.ndarray, features: str) -> list[str]:
    maps = weight_maps(weights, features)
    if feature_kind(features).pooled:  # sizes: from zero, every cell would look the same blue
        maps = maps - maps.min(axis=(1, 2), keepdims=True)
    return pictures.signed(maps)


def _by_word(weight: np.ndarray, classes: tuple[str, ...], dataset: Dataset, more: str) -> Markup:
    words = [word for column in dataset.encoder.texts for word in column.words]
    strongest = (
        "  ·  ".join(words[f] for f in largest(row, MAX_WORDS) if row[f] > 0) for row in weight
    )
    left = (tag("div", text or "–", style="text-align:left") for text in strongest)
    table = markup.table({"Class": list(classes), "": list(left)})
    return markup.note(f"The words that count most for each class.{more}") + table


def _by_column(
    weight: np.ndarray, classes: tuple[str, ...], columns: tuple[str, ...], more: str
) -> Markup:
    magnitude = np.abs(weight).max(axis=0)
    shown = np.sort(largest(magnitude, MAX_FEATURES))
    top = magnitude.max() or 1

    def cell(value: float) -> Markup:
        text = digits(value, 2) if abs(value) >= top / 500 else "0"
        return tag("span.cell", text, style=markup.tint(value / top))

    cells = [[cell(value) for value in row] for row in weight[:, shown]]
    note = "Each class's weights on the standardised columns: blue counts for it, orange against."
    if len(shown) < len(columns):
        note += f" These are the {len(shown)} strongest of {len(columns):,}."
    names = [re.sub(": (month|weekday) = ", ": ", columns[f]) for f in shown]
    return markup.note(note + more) + markup.matrix("", classes, names, cells, wide=True)


def confusion_matrix(
    predictions: Predictions, classes: Sequence[str], picked: tuple = (None, None), hint: str = ""
) -> Markup:
    """Each cell is a button whose value is "true,predicted". The `picked` one is pressed."""
    counts, mistakes = predictions.confusion, predictions.mistakes
    involved = mistakes.sum(axis=0) + mistakes.sum(axis=1)
    shown = np.sort(largest(involved, MAX_MATRIX_CLASSES))
    worst, best = max(mistakes.max(), 1), max(counts.max(), 1)

    def cell(true: int, predicted: int) -> Markup:
        n = counts[true, predicted]
        spoken = f"True {classes[true]}, predicted {classes[predicted]}: {n:,}"
        return tag(
            "button",
            n or "·",
            value=f"{true},{predicted}",
            style=markup.tint(n / best if true == predicted else -n / worst),
            title=spoken,
            aria_label=spoken,
            aria_pressed=str((true, predicted) == picked).lower(),
        )

    names, cells = [classes[k] for k in shown], [[cell(t, p) for p in shown] for t in shown]
    matrix = markup.matrix(tag("span", "Pred. →", tag("br"), "True ↓"), names, names, cells)
    if len(shown) < len(classes):
        hint += f" These are the {len(shown)} most confused of {len(classes)} classes."
    return matrix + markup.note(hint)
