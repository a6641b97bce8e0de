"""Exact fits beside scikit-learn, on one thread each: `python -m benchmarks.exact`.

Each of its solvers gets the loosest tolerance that comes within a millionth of our objective, and
its figure is its best solver's best time. Ours is a whole `fit_exact`, to a far tighter tolerance.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from benchmarks.timing import machine, ms, row, table
from softmax_core.engines.exact.solvers import fit_exact
from softmax_core.from_scratch import accuracy, cross_entropy, linear
from softmax_core.loading import load_dataset
from softmax_core.settings import TrainConfig

REAL = ("iris", "wine", "breast_cancer", "digits")  # these come with scikit-learn
MAX_CHOLESKY = 1_000  # parameters. Past this, that solver is far from the best


def cpu_seconds(action: Callable[[], object], rounds: int = 3) -> float:
    times = []
    for _ in range(rounds):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def made_up(n: int, numbers: int, categories: int, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Correlated numbers, and one-hot columns of ten values, some of them rare."""
    random = np.random.default_rng(0)
    mixing = random.normal(size=(numbers, numbers)) / np.arange(1, numbers + 1)[:, np.newaxis]
    values = np.minimum(random.geometric(0.5, (categories, n)) - 1, 9)
    x = np.hstack([random.normal(size=(n, numbers)) @ mixing, *np.eye(10)[values]])
    x = StandardScaler().fit_transform(x)
    logits = 3 * x @ random.normal(size=(x.shape[1], classes)) / x.shape[1] ** 0.5
    return x, (logits + random.gumbel(size=logits.shape)).argmax(axis=1)


def tables() -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for name in REAL:
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        yield name, StandardScaler().fit_transform(x), y
    for shape in [(26_000, 8, 10, 2), (100_000, 12, 0, 2), (8_000, 20, 3, 5), (2_000, 300, 0, 20)]:
        yield "made up", *made_up(*shape)


def at_equal_objective(name: str, x: np.ndarray, y: np.ndarray) -> None:
    classes, decay = y.max() + 1, 1 / len(y)
    ours = partial(fit_exact, x, y, classes, decay)

    def objective(weight: np.ndarray, bias: np.ndarray) -> float:
        if len(weight) == 1:  # it keeps only the difference of two classes
            weight, bias = np.vstack([-weight, weight]) / 2, np.append(-bias, bias) / 2
        return cross_entropy(linear(weight, bias, x), y) + decay / 2 * np.square(weight).sum()

    lowest, times = objective(*ours()[:2]), {}
    solvers = ["lbfgs", "newton-cg"] + ["newton-cholesky"] * int(
        classes * x.shape[1] < MAX_CHOLESKY
    )
    for solver in solvers:
        for tol in 10.0 ** -np.arange(3, 9):
            model = LogisticRegression(C=1 + (classes == 2), solver=solver, tol=tol, max_iter=5000)
            if objective(model.fit(x, y).coef_, model.intercept_) <= lowest * (1 + 1e-6):
                times[solver] = cpu_seconds(partial(model.fit, x, y), 2)
                break
    best, took = min(times, key=times.__getitem__), cpu_seconds(ours)
    shape = f"{name}, {len(x):,} × {x.shape[1]}, {classes} classes"
    row(shape, ms(took), f"{ms(times[best])} ({best})", f"{times[best] / took:.2f}×")


def with_a_chosen_penalty(name: str, x: np.ndarray, y: np.ndarray) -> None:
    x, x_test, y, y_test = train_test_split(x, y, stratify=y, random_state=0)
    ours, model = partial(fit_exact, x, y, y.max() + 1), LogisticRegressionCV()
    took, theirs, fit = cpu_seconds(ours, 2), cpu_seconds(partial(model.fit, x, y), 1), ours()
    scores = accuracy(linear(fit.weight, fit.bias, x_test), y_test), model.score(x_test, y_test)
    shape = f"{name}, {len(x):,} × {x.shape[1]}"
    row(shape, ms(took), ms(theirs), f"{theirs / took:.1f}×", *(f"{each:.1%}" for each in scores))


def fashion() -> None:
    from softmax_core.training.trainer import train

    data = load_dataset("fashion-mnist")
    took = cpu_seconds(partial(train, data, TrainConfig(optimizer="exact")), 1)
    print(f"\nA whole exact run on Fashion-MNIST takes {took:.1f} s.")


if __name__ == "__main__":
    print(f"\n## {machine()}")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table("Data", "Softmax Lab", "scikit-learn", "Ratio")
        for each in tables():
            at_equal_objective(*each)
        table(
            "Penalty chosen", "Softmax Lab", "LogisticRegressionCV", "Ratio", "Our test", "Its test"
        )
        for each in tables():
            with_a_chosen_penalty(*each)
    if "--tables" not in sys.argv:
        fashion()
