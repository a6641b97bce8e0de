"""Picking the few items of a long list that are worth showing."""

import numpy as np


def largest(values: np.ndarray, most: int | None = None) -> np.ndarray:
    """The indices of the largest values, largest first. Equal ones keep their order."""
    return np.argsort(-values, axis=None, kind="stable")[:most]
