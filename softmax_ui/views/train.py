"""What the Train page draws: the curves, and below them the model at one moment."""

from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import LRUCache, cached
from markupsafe import Markup

from softmax_core.analysis.class_report import ClassReport
from softmax_core.analysis.predictions import classify_test
from softmax_core.data.dataset import Dataset, Split
from softmax_core.features.feature_map import FeatureMap
from softmax_core.from_scratch import linear
from softmax_core.progress import finish
from softmax_core.storage.uploads import is_upload
from softmax_core.training.run import Run
from softmax_ui.charts.curves import learning_curves
from softmax_ui.server.tab import Parts
from softmax_ui.state.session import PageContext
from softmax_ui.widgets import markup, sample_views
from softmax_ui.widgets.live_panel import Moment
from softmax_ui.widgets.markup import tag
from softmax_ui.widgets.model_views import class_weights

EXAMPLES = 10
MAX_PRODUCTS = 10**9  # multiply-adds that a frame may spend on classifying the test set


def draw(context: PageContext, moment: Moment) -> Parts:
    (run, ghosts, epoch), dataset = moment, context.dataset
    curves = [learning_curves(m, run, ghosts, context.config.epochs) for m in ("loss", "accuracy")]
    model, then = Markup(), moment.then
    if then and epoch is not None:
        at = round(then.snapshots[-1].epoch, 2)
        nearest = "" if at == round(epoch, 2) else ", the nearest that is kept"
        model = tag("span.sl-when", f"At epoch {at:g}{nearest}")
    model += class_weights(dataset, then)
    if then and dataset.is_images and len(dataset.test):
        model += _answers(dataset, then)
    missed = run and _missed(dataset, run)
    alert = tag("div.sl-alert", missed, role="alert") if missed else Markup()
    return {"curves": curves, "missed": alert, "model": tag("div.sl-model", model)}


@cached(WeakKeyDictionary(), lambda _, run: run, Lock())  # an id would be shared between visitors
def _missed(dataset: Dataset, run: Run) -> str:
    """A high accuracy on your own data can hide a rare class that the model hardly ever finds."""
    quick = not run.features and run.n_test * run.weight.size < MAX_PRODUCTS
    if not (is_upload(dataset.name) and run.status == "finished" and run.n_test and quick):
        return ""
    _, predictions = finish(classify_test(run, dataset))
    return ClassReport.of(run, dataset, predictions, "test").missed


def _answers(dataset: Dataset, run: Run) -> Markup:
    rows, x, images = _examples(dataset, run.features)
    with np.errstate(all="ignore"):  # a diverging model's logits may overflow
        predictions = linear(run.weight, run.bias, x).argmax(axis=1)
    tiles = []
    for row, image, k in zip(rows, images, predictions, strict=True):
        true, predicted = dataset.classes[dataset.test.targets[row]], dataset.classes[k]
        mark, kind = ("✓", "") if predicted == true else ("✗", ".wrong")
        label = f"True {true}, predicted {predicted}. Open it in the Gallery"
        tiles.append(
            tag(
                f"button.sl-tile{kind}",
                image,
                tag("span.sl-clip.sl-note", true),
                tag("b.sl-clip", f"{mark} {predicted}"),
                value=row,
                title=label,
                aria_label=label,
            )
        )
    note = markup.note("Test images, each with its true class and then the model's answer.")
    return note + tag("div.sl-strip.sl-answers", *tiles)


@cached(LRUCache(32), lambda data, features: (data.fingerprint, features and features.id), Lock())
def _examples(
    dataset: Dataset, features: FeatureMap | None
) -> tuple[np.ndarray, np.ndarray, list[Markup]]:
    """The first test images of each class in turn: their rows, layer inputs and pictures."""
    test = dataset.test
    firsts = [np.flatnonzero(test.targets == k)[:EXAMPLES] for k in range(len(dataset.classes))]
    rows = np.array([each[n] for n in range(EXAMPLES) for each in firsts if n < len(each)])
    rows = rows[:EXAMPLES]
    x = test.inputs[rows].reshape(len(rows), -1) / 255
    if features:
        from softmax_core.features.extraction import transform

        originals = None if test.originals is None else test.originals[rows]
        few = Split(test.inputs[rows], test.targets[rows], originals)
        x = finish(transform(few, features, "")).inputs
    return rows, x, [sample_views.image(test, row) for row in rows]
