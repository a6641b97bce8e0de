"""SoftmaxClassifier against a LogisticRegressionCV pipeline, on real tables that packages ship.

Both get the raw frame and choose their penalty by cross-validation. Run it from the repository's
root, as `python -m benchmarks.estimators`.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import plotly.data
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from statsmodels.datasets import anes96, fair, modechoice, randhie  # type: ignore[import-untyped]

from benchmarks.timing import machine, ms, row, seconds, table
from softmax_core import SoftmaxClassifier
from softmax_core.engines.cores import one_thread

FOLDS = 3


def tables() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    for name in ("iris", "wine", "breast_cancer", "digits"):
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, x, y
    affairs, visits = fair.load_pandas().data, randhie.load_pandas().data
    jobs = dict.fromkeys(["occupation", "occupation_husb"], "category")
    for name, frame, target in (
        ("tips", plotly.data.tips(), "day"),
        ("gapminder", plotly.data.gapminder().iloc[:, 1:6], "continent"),
        ("anes96", anes96.load_pandas().data, "PID"),
        ("modechoice", modechoice.load_pandas().data.astype({"mode": "category"}), "choice"),
        ("fair", affairs.assign(affairs=affairs["affairs"] > 0).astype(jobs), "affairs"),
        ("randhie", visits.assign(mdvis=visits["mdvis"] > 0), "mdvis"),
    ):
        yield name, frame.drop(columns=[target, "individual"], errors="ignore"), frame[target]


def pipeline() -> Any:
    """Its defaults, but for choosing by log loss, as ours does."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoding = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(encoding, LogisticRegressionCV(scoring="neg_log_loss"))


def measure(x: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """For ours and then theirs: seconds to fit, held-out accuracy and held-out log loss."""
    found = []
    for rest, held_out in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(x, y):
        for model in (SoftmaxClassifier(), pipeline()):  # in turns, so a busy spell slows both
            took = seconds(partial(model.fit, x.iloc[rest], y.iloc[rest]))
            new, true = x.iloc[held_out], y.iloc[held_out]
            accuracy = accuracy_score(true, model.predict(new))
            found.append([took, accuracy, log_loss(true, model.predict_proba(new))])
    return np.reshape(found, (FOLDS, 2, 3)).mean(axis=0)


@one_thread()  # at these sizes, more threads only slow the pipeline
def main() -> None:
    warnings.simplefilter("ignore")  # the pipeline's weakest penalties do not converge
    print(f"{machine()}. Each figure is ours / theirs, as a mean over {FOLDS} folds.")
    measure(*next(tables())[1:])  # so that no timing includes an import
    table("Table", "Rows × columns", "Classes", "Fit", "Speed-up", "Accuracy", "Log loss")
    results = []
    for name, x, y in tables():
        results.append(found := measure(x, y))
        (ours, theirs), *scores = found.T
        shape, times = f"{len(x):,} × {x.shape[1]}", f"{ms(ours)} / {ms(theirs)}"
        row(name, shape, y.nunique(), times, f"{theirs / ours:.1f}×", *_score_cells(*scores))
    times_by_table, *all_scores = np.transpose(results, (2, 0, 1))
    speed_up = np.exp(np.log(times_by_table[:, 1] / times_by_table[:, 0]).mean())
    means = _score_cells(*(each.mean(axis=0) for each in all_scores))
    row("Mean (geometric for speed)", "", "", "", f"{speed_up:.1f}×", *means)


def _score_cells(accuracies: np.ndarray, losses: np.ndarray) -> list[str]:
    return ["{:.1%} / {:.1%}".format(*accuracies), "{:.3f} / {:.3f}".format(*losses)]


if __name__ == "__main__":
    main()
