"""One test sample with its true and predicted class, as the Gallery and a notebook show it."""

from collections.abc import Iterable

from markupsafe import Markup

from softmax_core.analysis.predictions import Predictions
from softmax_core.data.dataset import Dataset
from softmax_ui.widgets import sample_views
from softmax_ui.widgets.markup import tag


def tiles(
    dataset: Dataset,
    predictions: Predictions,
    rows: Iterable[int],
    rival: Predictions | None = None,
) -> Markup:
    grid = "div.sl-grid.rows" if sample_views.is_row(dataset.test) else "div.sl-grid"
    return tag(grid, *(_tile(dataset, predictions, row, rival) for row in rows))


def _tile(
    dataset: Dataset, predictions: Predictions, row: int, rival: Predictions | None
) -> Markup:
    classes, test = dataset.classes, dataset.test
    true, predicted = classes[predictions.true[row]], classes[predictions.predicted[row]]
    right, confidence = predictions.correct[row], f"{predictions.confidence[row]:.0%}"
    badge = tag("span.badge", "✓ " if right else "✗ ", confidence)
    name = sample_views.sample_name(test, row)
    spoken = f"{name}: true {true}, predicted {predicted}"
    return tag(
        "button.sl-tile" if right else "button.sl-tile.wrong",
        tag("span.sl-clip.sl-note", name) if sample_views.is_row(test) else "",
        tag("span.picture", sample_views.sample(dataset, test, row), badge),
        tag("span.sl-clip", "True: ", true),
        tag("span.sl-clip", "Pred: ", tag("b", predicted)),
        tag("span.sl-clip", "Other: ", classes[rival.predicted[row]]) if rival else "",
        value=row,
        title=spoken,
        aria_label=f"{'Correct' if right else 'Mistake'}. {spoken}, {confidence} sure",
    )
