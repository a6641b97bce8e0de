"""A classifier's scores class by class, on samples that it was not trained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from softmax_core.analysis import metrics
from softmax_core.analysis.predictions import Predictions, Threshold
from softmax_core.data.dataset import Dataset
from softmax_core.messages import count, listed, quoted
from softmax_core.training.run import Run

Source = Literal["test", "cross-validation"]
MISSED_GAP = 0.25  # a recall this far below the accuracy is pointed out, as is any below a half
MIN_MISSES = 3  # fewer could be bad luck


@dataclass(frozen=True, eq=False)
class ClassReport:
    classes: tuple[str, ...]
    predictions: Predictions
    source: Source
    outnumbered: np.ndarray  # for each class, whether balancing would favour it

    ABSENT: ClassVar = dict.fromkeys(["per_class", "roc_auc", "average_precision", "threshold"])

    @classmethod
    def of(
        cls, run: Run, dataset: Dataset, predictions: Predictions, source: Source
    ) -> "ClassReport":
        counts = np.bincount(dataset.train.targets.astype(np.intp), minlength=len(run.classes))
        outnumbered = (counts > 0) & (counts < 0.8 * counts.mean()) & (not run.config.balance)
        return cls(run.classes, predictions, source, outnumbered)

    @cached_property
    def scores(self) -> metrics.ClassScores:
        return metrics.class_scores(self.predictions.confusion)

    @property
    def samples(self) -> str:
        return "test sample" if self.source == "test" else "cross-validated sample"

    @property
    def missed(self) -> str:
        """That a class is largely missed, or nothing."""
        recall, support = self.scores.recall, self.scores.support
        accuracy, misses = self.predictions.correct.mean(), self.predictions.mistakes.sum(axis=1)
        is_missed = (recall < max(0.5, accuracy - MISSED_GAP)) & (misses >= MIN_MISSES)
        if not is_missed.any():
            return ""
        worst, *others = sorted(np.flatnonzero(is_missed), key=lambda k: (recall[k], -misses[k]))
        text = (
            f"The model misses {misses[worst]:,} of the {count(support[worst], self.samples)} of "
            f"{quoted(self.classes[worst])} ({1 - recall[worst]:.0%})"
        )
        hides = accuracy > 0.5 and accuracy - recall[worst] > MISSED_GAP
        text += f", which an accuracy of {accuracy:.1%} hides." if hides else "."
        if others:
            shares = (f"{quoted(self.classes[k])} ({1 - recall[k]:.0%})" for k in others)
            text += f" It also misses much of {listed(shares, 3, str)}."
        if self.outnumbered[worst]:
            remedy = "Balance the classes" + ", or lower the threshold," * (len(self.classes) == 2)
            text += f" {remedy} to find more, at the cost of more false alarms."
        return text

    @property
    def mean_recall_sentence(self) -> str:
        """For a balanced model, whose accuracy may well be below that of always guessing."""
        recall = self.scores.recall[self.scores.support > 0]
        return (
            "Balancing gives up accuracy to find the rarer classes, so judge this model by the "
            f"mean of the classes' recalls: {recall.mean():.1%} on the {self.samples}s, where "
            f"always guessing one class scores {1 / len(recall):.1%}."
        )

    def threshold_sentence(self, threshold: Threshold) -> str:
        at = metrics.at_threshold(self.predictions, threshold)
        name = quoted(self.classes[threshold.positive])
        start = f"At a threshold of {100 * threshold.probability:g}%, the model"
        if not at.named:
            return f"{start} never names {name}, and its accuracy is {at.accuracy:.1%}."
        recall = f" (recall {at.recall:.1%})" if at.support else ""
        return (
            f"{start} finds {at.found:,} of the {count(at.support, self.samples)} of {name}{recall}"
            f", with {count(at.named - at.found, 'false alarm')} (precision {at.precision:.1%}). "
            f"Its accuracy is then {at.accuracy:.1%}."
        )

    def to_json(self, threshold: Threshold | None) -> dict[str, Any]:
        rows = zip(*(column.tolist() for column in self.scores), strict=True)
        each = (dict(zip(self.scores._fields, row, strict=True)) for row in rows)
        found = self.ABSENT | {"per_class": dict(zip(self.classes, each, strict=True))}
        if not threshold:
            return found
        at = metrics.at_threshold(self.predictions, threshold)
        moved = {"class": self.classes[threshold.positive], "probability": threshold.probability}
        moved |= {"precision": at.precision, "recall": at.recall, "accuracy": at.accuracy}
        ranking = metrics.ranking_scores(self.predictions, threshold.positive)
        return found | ranking._asdict() | {"threshold": moved}
