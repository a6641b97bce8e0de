"""What cross-validation found: a score over all the folds, and how far it can be trusted."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from softmax_core.analysis.class_report import ClassReport
from softmax_core.analysis.predictions import Threshold, classify_folds, logits_of
from softmax_core.analysis.significance import folds_accuracy_interval, folds_error_interval
from softmax_core.data.dataset import Dataset
from softmax_core.data.folds import group_name
from softmax_core.formatting import digits
from softmax_core.messages import count, quoted
from softmax_core.progress import Work
from softmax_core.training.cross_validation import Fold
from softmax_core.training.run import Row, Run, headline


def score_text(metric: str, score: float) -> str:
    return f"{score:.1%}" if metric == "accuracy" else digits(score, 4)


@dataclass(frozen=True, eq=False)
class CrossValidation:
    metric: str  # "accuracy" or "rmse"
    mean: float  # over all the samples, so that a larger fold counts for more
    interval: tuple[float, float]
    scores: list[float]  # each fold's
    samples: int
    group: str  # the column whose rows stay in one fold, if any
    r2: float | None = None
    by_class: ClassReport | None = None

    def text(self, score: float) -> str:
        return score_text(self.metric, score)

    @property
    def sentence(self) -> str:
        low, high = map(self.text, self.interval)
        by = f", by {quoted(self.group)}" if self.group else ""
        name, r2 = ("accuracy", "") if self.r2 is None else ("RMSE", f", and R² {self.r2:z.3f}")
        return (
            f"Cross-validation on {count(self.samples, 'training sample')} in {len(self.scores)} "
            f"folds{by}: {name} {self.text(self.mean)} (95% interval {low} to {high}){r2}."
        )

    def compared_with(self, test: Row | None) -> str:
        """That the test score is better than the interval allows, or nothing."""
        if not test:
            return ""
        score, (low, high) = test[self.metric], self.interval
        is_better = score > high if self.metric == "accuracy" else score < low
        if not is_better or self.text(score) in map(self.text, self.interval):
            return ""
        return f"The test score of {self.text(score)} is better than that, and may be luck."

    def to_json(self, threshold: Threshold | None) -> dict[str, Any]:
        names = "metric", "mean", "interval", "scores", "samples"
        found = {"folds": len(self.scores), **{name: getattr(self, name) for name in names}}
        rest = self.by_class.to_json(threshold) if self.by_class else {"r2": self.r2}
        return found | {"group": self.group or None} | rest


def score_folds(run: Run, dataset: Dataset, folds: Sequence[Fold]) -> Work[CrossValidation]:
    targets, group = dataset.train.targets, group_name(dataset)
    rows = np.sort(np.concatenate([fold.rows for fold in folds]))
    if run.classes:
        predictions = yield from classify_folds(targets, folds)
        correct = predictions.correct
        scores = [float(correct[rows.searchsorted(fold.rows)].mean()) for fold in folds]
        mean, by_class = (
            correct.mean(),
            ClassReport.of(run, dataset, predictions, "cross-validation"),
        )
        interval = folds_accuracy_interval(float(mean), len(rows), scores)
        return CrossValidation(
            "accuracy", float(mean), interval, scores, len(rows), group, by_class=by_class
        )

    outputs = (logits_of(fold.run, fold.seen, fold.seen_rows)[:, 0] for fold in folds)
    errors = [
        float(np.mean((each - targets[fold.rows]) ** 2))
        for fold, each in zip(folds, outputs, strict=True)
    ]
    loss = float(np.average(errors, weights=[len(fold.rows) for fold in folds]))
    pooled = headline({"folds_loss": loss}, "folds", float(targets[rows].var()))
    low, high = map(math.sqrt, folds_error_interval(loss, errors))
    scores = [math.sqrt(error) for error in errors]
    return CrossValidation(
        "rmse", pooled["rmse"], (low, high), scores, len(rows), group, r2=pooled["r2"]
    )
