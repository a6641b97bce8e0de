"""What several test files share."""

import os
from pathlib import Path

import numpy as np
import pytest

from softmax_core import Dataset, Split

ROOT = Path(__file__).parents[1]


def need(present, what):
    """Skip without it, except in CI, where it is installed and its absence is a fault."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def random_data(n=60, features=5, classes=3, pixels=False, seed=0, n_test=20):
    """Data that a linear model can partly learn. No classes means regression."""
    rng = np.random.default_rng(seed)
    shape = (n + n_test, features)
    x = rng.integers(0, 256, shape, dtype=np.uint8) if pixels else rng.normal(size=shape)
    scores = (x / 255 - 0.5 if pixels else x) @ rng.normal(size=(features, classes or 1))
    scores = scores / features**0.5 + rng.normal(0, 0.3, scores.shape)
    y = scores.argmax(axis=1) if classes else scores[:, 0]
    names = tuple(f"class {k}" for k in range(classes))
    return Dataset("random", Split(x[:n], y[:n]), Split(x[n:], y[n:]), names)


def same_run(one, other):
    return (
        one.epochs == other.epochs
        and np.array_equal(one.weight, other.weight)
        and np.array_equal(one.bias, other.bias)
    )
