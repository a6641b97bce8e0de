"""A model's weights as an equation in the data's own units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from softmax_core.analysis import standard_errors as uncertainty
from softmax_core.analysis.predictions import Threshold
from softmax_core.analysis.ranking import largest
from softmax_core.data.dataset import Dataset
from softmax_core.data.folds import group_name, groups_of
from softmax_core.engines.samples import Samples
from softmax_core.messages import count, quoted
from softmax_core.progress import Work
from softmax_core.training.plan import choose_rows
from softmax_core.training.run import Run

MAX_IN_JSON = 200_000  # coefficients. Words × classes can be millions, which only the CSV suits
FEW_GROUPS = 20  # clustered standard errors rest on there being many


@dataclass(frozen=True, eq=False)
class Coefficients:
    run: Run
    names: tuple[str, ...]  # of the features
    values: np.ndarray  # (outputs, features + 1), with the intercept last
    positive: int  # of two classes, the one whose log-odds the values give
    errors: np.ndarray | None = None  # the standard error of each, or NaN
    about_errors: str = ""

    ABSENT: ClassVar = dict.fromkeys(
        ["intercept", "coefficients", "standard_errors", "about_standard_errors"]
    )

    @classmethod
    def of(
        cls, run: Run, names: tuple[str, ...] = (), positive: int | None = None
    ) -> "Coefficients":
        """Without standard errors, the run alone is enough."""
        unnamed = tuple(f"feature {f}" for f in range(run.weight.shape[1]))
        names = run.encoder.feature_names if run.encoder else names or unnamed
        if positive is None:
            positive = 1 if run.positive is None else run.positive
        values = in_own_units(run.encoder, np.column_stack([run.weight, run.bias]), positive)
        return cls(run, names, values, positive)

    @property
    def labels(self) -> list[str]:
        """The names as a reader gets them, and then the intercept's."""
        return with_units(self.run.encoder, [*self.names, "intercept"])

    @property
    def headings(self) -> dict[int, str]:
        """For each output that is worth showing. Of two classes, the other's are all 0."""
        classes = self.run.classes
        if len(classes) == 2:
            return {self.positive: f"Log-odds of {classes[self.positive]}"}
        return dict(enumerate(classes or ["Coefficient"]))

    @property
    def meaning(self) -> str:
        classes, encoder = self.run.classes, self.run.encoder
        text = "The terms add up to the prediction."
        if len(classes) == 2:
            text = f"The terms add up to the log-odds of {quoted(classes[self.positive])}."
        elif classes:
            text = "Each class's terms add up to its logit, and softmax gives the probabilities."
        if encoder and encoder.dates:
            text += (
                " A date's trend is the change from one day to the next. Days count from 30 "
                "December 1899, as in a spreadsheet, so the intercept is for that day."
            )
        return text

    def strongest(self, most: int) -> list[int]:
        """The features with the largest standardised weights: in order, but words by size."""
        sizes, encoder = effect_sizes(self.run.weight), self.run.encoder
        first_word = len(sizes) - (encoder.word_count if encoder else 0)
        return sorted(largest(sizes, most).tolist(), key=lambda f: min(f, first_word))

    def to_json(self) -> dict[str, Any]:
        if self.values.size > MAX_IN_JSON:
            return self.ABSENT
        errors = None if self.errors is None else self._named(self.errors)
        about = {"about_standard_errors": self.about_errors or None}
        return self._named(self.values) | {"standard_errors": errors} | about

    def _named(self, values: np.ndarray) -> dict[str, Any]:
        parts = {
            "intercept": values[:, -1].tolist(),
            "coefficients": [dict(zip(self.names, row, strict=False)) for row in values.tolist()],
        }
        classes = self.run.classes
        return {
            name: dict(zip(classes, each, strict=True)) if classes else each[0]
            for name, each in parts.items()
        }


def effect_sizes(weight: np.ndarray) -> np.ndarray:
    """How far each feature moves the prediction, or one class's logit against another's."""
    return np.ptp(weight, axis=0) if len(weight) > 1 else np.abs(weight[0])


def with_units(encoder: Any, names: list[str]) -> list[str]:
    """A date's trend has a unit that its column does not show."""
    trends = {column.feature_names[0] for column in encoder.dates} if encoder else set()
    return [f"{name} (per day)" if name in trends else name for name in names]


def in_own_units(encoder: Any, parameters: np.ndarray, positive: int = 1) -> np.ndarray:
    """The same model, of unscaled numbers and 0/1 categories: (..., outputs, features + 1).

    Many sets of weights give the same predictions, and this picks one by two rules. A column's
    categories sum to 0. So do the classes, except that of two only the `positive` is not 0.
    """
    flat = np.array(parameters, np.float64).reshape(-1, parameters.shape[-1])
    if encoder:
        flat = np.column_stack(encoder.in_original_units(flat[:, :-1], flat[:, -1]))
        for block, gap in _complete_categories(encoder):
            mean = flat[:, block].mean(axis=1)
            flat[:, [*block, *gap]] -= mean[:, None]
            flat[:, -1] += mean
    terms, outputs = flat.reshape(parameters.shape), parameters.shape[-2]
    if outputs == 1:
        return terms
    if outputs == 2:
        return terms - terms[..., [1 - positive], :]
    return terms - terms.mean(axis=-2, keepdims=True)


def _complete_categories(encoder: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Features of which each training row has exactly one, with any that stands in for them all."""
    from softmax_core.data.tables.columns import with_features  # slow to import

    positions = np.arange(len(encoder.feature_columns))
    for column, features in with_features((*encoder.columns, *encoder.dates), positions):
        is_date = hasattr(column, "parts")
        gap = features[1:2] if is_date and column.has_gap_feature else features[:0]
        for part, own in with_features(column.parts if is_date else [column], features):
            if part.categories and sum(part.means) > 1 - 1e-9:
                yield own, gap


def coefficients_of(
    run: Run, dataset: Dataset, threshold: Threshold | None = None
) -> Work[Coefficients]:
    """With standard errors, if the fit is exact and has no penalty, or else how to get them."""
    found = Coefficients.of(run, dataset.columns, (threshold or dataset).positive)
    is_unpenalised = uncertainty.is_unpenalised(run)
    if uncertainty.is_too_large(run):
        about = "The model is too large for standard errors."
        return replace(found, about_errors=about * is_unpenalised)
    if not is_unpenalised:
        return replace(found, about_errors=uncertainty.how_to_get(run))
    rows, group = choose_rows(run.config, dataset.train.targets)[0], group_name(dataset)
    groups = np.unique(groups_of(dataset)[rows], return_inverse=True)[1] if group else None
    samples = Samples.of(dataset.train, np.float64)
    to_terms = partial(in_own_units, run.encoder, positive=found.positive)
    errors = yield from uncertainty.standard_errors(run, samples.only(rows), to_terms, groups)
    about = "Standard errors take the rows to be independent."
    if group:
        about = f"Standard errors are clustered by {quoted(group)}."
    if groups is not None and groups.max() + 1 < FEW_GROUPS:
        about += f" With only {count(groups.max() + 1, 'group')}, they may be much too small."
    if np.isnan(errors).any():
        causes = "columns repeat each other" + " or separate the classes" * bool(run.classes)
        about += f" A term has none if {causes}, or the rows are too few."
    return replace(found, errors=errors, about_errors=about)
