"""The report on a run. The pages, the command line and Python all show this one."""

import math
from dataclasses import dataclass, replace
from typing import Any

from softmax_core.analysis.class_report import ClassReport
from softmax_core.analysis.coefficients import Coefficients, coefficients_of
from softmax_core.analysis.fold_scores import CrossValidation, score_folds
from softmax_core.analysis.metrics import baseline
from softmax_core.analysis.predictions import Threshold, classify_test
from softmax_core.analysis.significance import accuracy_interval
from softmax_core.data.dataset import Dataset
from softmax_core.data.folds import group_name
from softmax_core.errors import LabError
from softmax_core.progress import OnProgress, Work, finish
from softmax_core.report_text import as_text
from softmax_core.settings import Setting
from softmax_core.training.cost import estimated_seconds
from softmax_core.training.cross_validation import FOLDS, out_of_fold
from softmax_core.training.run import Run

SMALL_TEST = 2_000  # with fewer samples, an accuracy can be off by two points or more
QUICK_SECONDS = 5.0  # by an estimate and not a clock, so that every machine gives the same report
MAX_IMAGES = 1_000  # their features are usually in the cache, but for a saved run may not be
FOLD_COUNT = Setting("Folds, unless 0 for none,", FOLDS, "", limits=(2, 100))


@dataclass(frozen=True, eq=False)
class Report:
    run: Run
    baseline: dict[str, float] | None
    test_interval: tuple[float, float] | None  # of the accuracy
    on_test: ClassReport | None
    cross_validation: CrossValidation | None
    coefficients: Coefficients | None
    threshold: Threshold | None  # for two classes
    notes: tuple[str, ...]  # why a part is missing

    def __repr__(self) -> str:
        return as_text(self)

    @property
    def class_reports(self) -> list[ClassReport]:
        """On the test set and on the held-out folds, as far as there are any."""
        on_folds = self.cross_validation and self.cross_validation.by_class
        return [each for each in (self.on_test, on_folds) if each]

    @property
    def missed(self) -> str:
        """That a class is largely missed, or nothing."""
        return next(filter(None, (each.missed for each in self.class_reports)), "")

    @property
    def summary(self) -> list[str]:
        """How far the score can be trusted."""
        lines = []
        if self.test_interval:
            low, high = self.test_interval
            lines.append(f"The test accuracy has a 95% interval of {low:.1%} to {high:.1%}.")
        if self.cross_validation:
            lines.append(self.cross_validation.sentence)
            lines.append(self.cross_validation.compared_with(self.run.test))
        if self.run.config.balance and self.class_reports:
            lines.append(self.class_reports[0].mean_recall_sentence)
        return list(filter(None, lines))

    def to_json(self) -> dict[str, Any]:
        """With None for whatever is not defined."""
        first, folds = next(iter(self.class_reports), None), self.cross_validation
        return _without_nan(
            {
                "train": self.run.train,
                "test": self.run.test,
                "test_interval": self.test_interval,
                "baseline": self.baseline,
                **(first.to_json(self.threshold) if first else ClassReport.ABSENT),
                "missed": self.missed,
                "cross_validation": folds and folds.to_json(self.threshold),
                **(self.coefficients.to_json() if self.coefficients else Coefficients.ABSENT),
            }
        )


def report(
    run: Run,
    dataset: Dataset,
    *,
    folds: int | None = None,
    threshold: float | tuple[str, float] | None = None,
    on_progress: OnProgress | None = None,
) -> Report:
    """Scores by class, cross-validation and coefficients, for a run and the data it trained on.

    Unless `folds` is given (0 for none), it cross-validates if that is quick and the test set is
    small. For two classes, `threshold` is the probability above which the positive one is named,
    or a class and that probability.
    """
    chosen = None if threshold is None else Threshold.of(dataset, threshold)
    return finish(make_report(run, dataset, folds, chosen), on_progress)


def make_report(
    run: Run, dataset: Dataset, folds: int | None = None, threshold: Threshold | None = None
) -> Work[Report]:
    if run.fingerprint != dataset.fingerprint:
        raise LabError(f"This model was not trained on {dataset.title}. Give its own data set.")
    folds = folds and FOLD_COUNT.check(folds)
    on_test = cross_validation = None
    if run.classes and run.n_test:
        _, predictions = yield from classify_test(run, dataset)
        on_test = ClassReport.of(run, dataset, predictions, "test")

    notes = []
    if folds or (folds is None and run.n_test < SMALL_TEST and _is_quick(run, dataset)):
        try:
            cross_validation = yield from _cross_validate(run, dataset, folds or FOLDS)
        except LabError as error:  # the rest of the report is still of use
            notes.append(str(error))

    if dataset.positive is not None and not threshold:
        threshold = Threshold(dataset.positive)
    coefficients = None
    if not dataset.is_images:
        coefficients = yield from coefficients_of(run, dataset, threshold)
    interval = interval_on_test(run, dataset)
    parts = interval, on_test, cross_validation, coefficients, threshold
    return Report(run, baseline(dataset), *parts, tuple(notes))


def parse_folds(text: str) -> int:
    return 0 if text.strip() == "0" else FOLD_COUNT.parse(text)


def interval_on_test(run: Run, dataset: Dataset) -> tuple[float, float] | None:
    """None for rows in groups, which are not independent and would make it too narrow."""
    if not (run.classes and run.test) or group_name(dataset):
        return None
    return accuracy_interval(run.test["accuracy"], run.n_test)


def can_cross_validate(run: Run) -> bool:
    """Whether its settings alone would train the same model on other samples."""
    return run.status == "finished" and not run.config.earlier


def _cross_validate(run: Run, dataset: Dataset, folds: int) -> Work[CrossValidation]:
    if not can_cross_validate(run):
        raise LabError("Only a run that went to its end, unchanged, can be cross-validated.")
    return (
        yield from score_folds(run, dataset, (yield from out_of_fold(dataset, run.config, folds)))
    )


def _is_quick(run: Run, dataset: Dataset) -> bool:
    if run.features and run.n_train > MAX_IMAGES:
        return False
    seconds = estimated_seconds(dataset, replace(run.config, features="pixels"))
    if run.features:
        seconds *= run.weight.shape[1] / math.prod(dataset.train.inputs.shape[1:])
    return FOLDS * seconds <= QUICK_SECONDS


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
