"""What an upload comes to: its sizes, what was assumed, and for pictures one of each class."""

import numpy as np
from markupsafe import Markup

from softmax_core.analysis.metrics import baseline
from softmax_core.data.dataset import Dataset
from softmax_core.formatting import baseline_text
from softmax_ui.widgets import browser, markup, sample_views
from softmax_ui.widgets.markup import tag

MAX_CLASSES = 20


def show(dataset: Dataset) -> None:
    sizes = {"Training samples": len(dataset.train), "Test samples": len(dataset.test)}
    sizes |= {"Classes": len(dataset.classes)} if dataset.classes else {}
    sizes |= {} if dataset.is_images else {"Features": len(dataset.columns)}
    notes = [*dataset.notes, *map(baseline_text, filter(None, [baseline(dataset)]))]
    figures = markup.figures({name: f"{n:,}" for name, n in sizes.items()})
    examples = _examples(dataset) if dataset.is_images else ""
    browser.view("preview", figures + tag("ul", *(tag("li", note) for note in notes)) + examples)


def _examples(dataset: Dataset) -> Markup:
    train, classes = dataset.train, dataset.classes
    counts = np.bincount(train.targets, minlength=len(classes))
    shown = np.flatnonzero(counts)[:MAX_CLASSES]
    images = (sample_views.image(train, int(np.argmax(train.targets == k))) for k in shown)
    cut = f"The first {len(shown)} of {len(classes):,} classes." * (len(shown) < len(classes))
    return markup.strip(cut, images, (f"{classes[k]} ({counts[k]:,})" for k in shown))
