"""Divide rows into a training and a test split, without leaking one into the other."""

from collections.abc import Sequence

import numpy as np

from softmax_core.errors import LabError
from softmax_core.messages import listed

MAX_CLASSES = 1000
TINY_CLASS_ROWS = 10  # with fewer, a class has at most a row or two to be tested on


def split_rows(
    targets: np.ndarray, groups: np.ndarray, test_fraction: float, *, stratify: bool, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the training rows and of the test rows, each in ascending order.

    Rows with the same value in `groups` stay on one side: a model tested on a copy of a training
    row would look better than it is. With `stratify` the targets are classes, and each gives the
    same share of its rows to the test split but keeps at least one for training.
    """
    if not 0 <= test_fraction < 1:
        raise LabError(f"The test fraction must be at least 0 and below 1, not {test_fraction}.")
    strata = np.unique(targets, return_inverse=True)[1] if stratify else np.zeros(len(targets), int)
    _, first_row, group_of_row, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    rng = np.random.default_rng(seed)

    # Set aside the group of one random row per class, which must stay in the training split.
    shuffled = rng.permutation(len(targets))
    one_row_each = shuffled[np.unique(strata[shuffled], return_index=True)[1]]
    candidates = rng.permutation(np.setdiff1d(np.arange(len(sizes)), group_of_row[one_row_each]))

    # Rounding the running total, not each share, keeps many small classes from all rounding to 0.
    quotas = np.diff(np.round(np.bincount(strata).cumsum() * test_fraction), prepend=0).tolist()
    in_test = np.zeros(len(sizes), bool)
    for group, stratum, size in zip(
        candidates, strata[first_row[candidates]].tolist(), sizes[candidates].tolist(), strict=True
    ):
        if size < 2 * quotas[stratum]:  # taking the group leaves us nearer the quota
            quotas[stratum] -= size
            in_test[group] = True
    return np.flatnonzero(~in_test[group_of_row]), np.flatnonzero(in_test[group_of_row])


def tiny_class_warnings(targets: np.ndarray, classes: Sequence[str]) -> list[str]:
    """One sentence on the classes with too few examples, or nothing if there are none."""
    counts = np.bincount(targets, minlength=len(classes))
    tiny = [f"{classes[k]} ({n})" for k, n in enumerate(counts) if n < TINY_CLASS_ROWS]
    if not tiny:
        return []
    return [
        f"Classes with fewer than {TINY_CLASS_ROWS} examples are hard to learn, and their test "
        f"scores mean little: {listed(tiny, show=str)}."
    ]
