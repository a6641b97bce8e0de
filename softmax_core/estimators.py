"""The exact fits as scikit-learn estimators, which take raw frames as they are."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_softmax  # type: ignore[import-untyped]
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from softmax_core.analysis.coefficients import in_own_units
from softmax_core.data.dataset import Dataset
from softmax_core.data.tables.arrays import as_array
from softmax_core.data.tables.dates import UNCLEAR
from softmax_core.data.tables.frames import encode_rows, frame_dataset
from softmax_core.engines.exact.solvers import fit_exact
from softmax_core.errors import LabError
from softmax_core.from_scratch import softmax
from softmax_core.limits import DEFAULT_LIMITS, check_shape
from softmax_core.messages import listed, quoted
from softmax_core.settings import SETTINGS


class _TableModel(BaseEstimator):
    """The table encoder and then one linear layer."""

    weight_decay: float | None
    _columns: pd.Index | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _table(self, X: Any, y: Any = "no_validation", reset: bool = False) -> Any:
        """A frame or an array of numbers, whichever `fit` was given, with the same columns."""
        X = _as_frame(X, None if reset else self._columns)
        table = X.to_pandas() if hasattr(X, "to_pandas") else X
        if not isinstance(table, pd.DataFrame):
            table = self._from_array(table, min_rows=2 if reset else 1)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        if reset:
            self._columns = getattr(table, "columns", None)
        if self._columns is None:
            return self._from_array(table, min_rows=1)
        return pd.DataFrame(table).set_axis(self._columns, axis=1)

    def _from_array(self, X: Any, min_rows: int) -> Any:
        if hasattr(X, "toarray"):  # a sparse matrix
            check_shape(X.shape[0], X.shape[-1], DEFAULT_LIMITS)
            X = X.toarray()
        checks = {"ensure_min_samples": min_rows, "ensure_all_finite": False, "estimator": self}
        array = check_array(as_array(X), dtype=None, **checks)
        try:
            numbers = array.astype(np.float64, copy=False)
        except ValueError:  # it holds words
            return pd.DataFrame(array).infer_objects()
        return check_array(numbers, ensure_all_finite="allow-nan", input_name="X")

    def _fit(self, table: Any, y: np.ndarray, classes: int = 0, balance: bool = False) -> Self:
        check_consistent_length(table, y)
        penalty = self.weight_decay
        penalty = None if penalty is None else SETTINGS["weight_decay"].check(penalty)
        dataset = frame_dataset(table, y, tuple(map(str, range(classes))))
        for doubt in _doubts(dataset):
            warnings.warn(doubt, stacklevel=3)
        fit = fit_exact(dataset.train.inputs, y, classes, penalty, balance)
        if not fit.converged:
            advice = "The fit stopped short of the minimum. Try a larger weight_decay."
            warnings.warn(advice, ConvergenceWarning, stacklevel=3)
        self.encoder_, self.weight_decay_ = dataset.encoder, fit.weight_decay
        self._weight, self._bias = fit.weight, fit.bias

        # In the order of X's columns. One that was left out has a single term, of 0.
        terms = in_own_units(self.encoder_, np.column_stack([fit.weight, fit.bias]))
        terms = terms[1:] if classes == 2 else terms
        features = pd.DataFrame({"column": self.encoder_.feature_columns}).reset_index()
        inputs = pd.DataFrame({"column": list(self.encoder_.fields)[:-1]})
        order = inputs.merge(features, how="left")
        index = order["index"].fillna(-1).to_numpy(int)
        names = np.array(self.encoder_.feature_names, object)[index]
        self.coef_names_ = np.where(index < 0, order["column"], names)
        coefficients, intercepts = np.where(index < 0, 0, terms[:, index]), terms[:, -1]
        self.coef_ = coefficients if classes else coefficients[0]
        self.intercept_ = intercepts if classes else intercepts[0]
        return self

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return encode_rows(self.encoder_, self._table(X)) @ self._weight.T + self._bias


class SoftmaxClassifier(ClassifierMixin, _TableModel):
    """Softmax (multinomial logistic) regression, fitted exactly.

    `weight_decay` is the L2 penalty on the standardised weights. None chooses it by
    cross-validation on the training rows. With `balance`, each class counts equally in the loss.
    """

    def __init__(self, weight_decay: float | None = None, balance: bool = False) -> None:
        self.weight_decay = weight_decay
        self.balance = balance

    def fit(self, X: Any, y: Any) -> Self:
        table, y = self._table(X, y, reset=True), _labels(y)
        check_classification_targets(y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise LabError("Classification needs two classes or more, but y has only one class.")
        is_numpy = isinstance(self.balance, np.bool_)  # as a grid of parameters may hold
        balance = SETTINGS["balance"].check(bool(self.balance) if is_numpy else self.balance)
        return self._fit(table, indices, len(self.classes_), balance)

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits or, for two classes, the log-odds of the second."""
        logits = self._outputs(X)
        return logits[:, 1] - logits[:, 0] if len(self.classes_) == 2 else logits

    def predict(self, X: Any) -> np.ndarray:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        return softmax(self._outputs(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_softmax(self._outputs(X), axis=1)


class LinearRegressor(RegressorMixin, _TableModel):
    """Linear regression, fitted exactly.

    `weight_decay` is the L2 penalty on the standardised weights. None chooses it by
    cross-validation on the training rows, and 0 is ordinary least squares.
    """

    def __init__(self, weight_decay: float | None = None) -> None:
        self.weight_decay = weight_decay

    def fit(self, X: Any, y: Any) -> Self:
        table = self._table(X, y, reset=True)
        return self._fit(table, check_array(_labels(y), ensure_2d=False, dtype=np.float64))

    def predict(self, X: Any) -> np.ndarray:
        return self._outputs(X)[:, 0]


def _as_frame(X: Any, columns: pd.Index | None) -> Any:
    """For texts, as a vectorizer takes them, or for one row of a frame. `columns` are `fit`'s."""
    if isinstance(X, pd.Series) and columns is not None and X.index.equals(columns):
        return pd.DataFrame([X])
    is_list = isinstance(X, list | tuple) and any(isinstance(each, str) for each in X)
    is_flat = is_list or getattr(X, "ndim", 0) == 1
    if not (is_flat and pd.api.types.infer_dtype(np.asarray(X, object)) == "string"):
        return X
    if columns is None:
        return pd.Series(X).to_frame(getattr(X, "name", None) or "text")
    if len(columns) > 1:
        raise LabError(
            f"X is one column of texts, but the model was fitted on {listed(columns)}. "
            "Give a DataFrame that has them all."
        )
    return pd.Series(X).to_frame(columns[0])


def _doubts(dataset: Dataset) -> list[str]:
    """What was not read as given. For a column left out, the app's advice is of no use here."""
    doubts = [warning for warning in dataset.warnings if "left out" not in warning]
    for each in dataset.encoder.schema.with_role("left out"):
        if each.reason not in ("constant", "empty"):
            remedy = "Drop it or, if its numbers are a measure, rename it."
            if each.reason == UNCLEAR:
                remedy = "To use it, convert it with pandas.to_datetime."
            doubts.append(f"{quoted(each.name)} is left out ({each.reason}). {remedy}")
    return doubts


def _labels(y: Any) -> np.ndarray:
    y = column_or_1d(as_array(y), warn=True)
    if pd.isna(y).any():
        raise LabError("y has gaps (NaN). Leave out the rows that have no target.")
    return check_array(y, ensure_2d=False, dtype=None, input_name="y")
