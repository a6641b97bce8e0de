"""A model's weights as an equation in the data's own units."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from softmax_core.analysis import standard_errors as uncertainty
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
    errors: np.ndarray | None = None  # the standard error of each, or NaN
    about_errors: str = ""

    ABSENT: ClassVar = dict.fromkeys(
        ["intercept", "coefficients", "standard_errors", "about_standard_errors"]
    )

    @classmethod
    def of(cls, run: Run, names: tuple[str, ...] = ()) -> "Coefficients":
        """Without standard errors, the run alone is enough."""
        unnamed = tuple(f"feature {f}" for f in range(run.weight.shape[1]))
        names = run.encoder.feature_names if run.encoder else names or unnamed
        return cls(run, names, in_own_units(run.encoder, np.column_stack([run.weight, run.bias])))

    @property
    def headings(self) -> dict[int, str]:
        """For each output that is worth showing. Of two classes, the first's are all 0."""
        classes = self.run.classes
        if len(classes) == 2:
            return {1: f"Log-odds of {classes[1]}"}
        return dict(enumerate(classes or ["Coefficient"]))

    @property
    def meaning(self) -> str:
        classes = self.run.classes
        if len(classes) == 2:
            return f"The terms add up to the log-odds of {quoted(classes[1])}."
        if classes:
            return "Each class's terms add up to its logit, and softmax gives the probabilities."
        return "The terms add up to the prediction."

    def strongest(self, most: int) -> list[int]:
        """All the features in order, or else those with the largest standardised weights."""
        weight = self.run.weight
        sizes = np.ptp(weight, axis=0) if self.run.classes else np.abs(weight[0])
        return largest(sizes, most).tolist() if len(sizes) > most else list(range(len(sizes)))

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


def in_own_units(encoder: Any, parameters: np.ndarray) -> np.ndarray:
    """The same model, of unscaled numbers and 0/1 categories: (..., outputs, features + 1).

    Many sets of weights give the same predictions, and this picks one by two rules. A column's
    categories sum to 0. So do the classes, except that of two classes the first is 0.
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
    return terms - (terms[..., :1, :] if outputs == 2 else terms.mean(axis=-2, keepdims=True))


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


def coefficients_of(run: Run, dataset: Dataset) -> Work[Coefficients]:
    """With standard errors, if the fit is exact and has no penalty, or else how to get them."""
    found = Coefficients.of(run, dataset.columns)
    is_unpenalised = uncertainty.is_unpenalised(run)
    if uncertainty.is_too_large(run):
        about = "The model is too large for standard errors."
        return replace(found, about_errors=about * is_unpenalised)
    if not is_unpenalised:
        return replace(found, about_errors=uncertainty.how_to_get(run))
    rows, group = choose_rows(run.config, dataset.train.targets)[0], group_name(dataset)
    groups = np.unique(groups_of(dataset)[rows], return_inverse=True)[1] if group else None
    samples, to_terms = Samples.of(dataset.train, np.float64), partial(in_own_units, run.encoder)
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
