"""Why a linear model answers as it does. Nothing here is an approximation."""

from typing import NamedTuple

import numpy as np

from softmax_core.training.run import Run

CELLS = 7  # the patch features of one filter are a grid of this many cells a side


class Explanation(NamedTuple):
    """pushes.sum() + bias is exactly logit[toward] − logit[away]."""

    pushes: np.ndarray  # an image of pixels or pooled cells, or one number for each of `names`
    bias: float
    names: tuple[str, ...] = ()

    @property
    def gap(self) -> float:
        return float(self.pushes.sum() + self.bias)


def explain(run: Run, inputs: np.ndarray, toward: int, away: int | None = None) -> Explanation:
    """`inputs` is what the linear layer got for one sample: its uint8 image or its features.

    With nothing to push `away` from, as in regression, the one output itself is explained.
    """
    x = inputs.ravel() / (255 if inputs.dtype == np.uint8 else 1)
    weight, bias = run.weight.astype(np.float64), run.bias.astype(np.float64)
    if away is not None:
        weight, bias = weight - weight[away], bias - bias[away]
    pushes, bias_gap = weight[toward] * x, float(bias[toward])
    if run.encoder:  # a category's one-hot features belong to one column
        names, column = np.unique(run.encoder.feature_columns, return_inverse=True)
        return Explanation(np.bincount(column, pushes), bias_gap, tuple(map(str, names)))
    if run.config.features == "patches":
        return Explanation(pushes.reshape(-1, CELLS, CELLS).sum(axis=0), bias_gap)
    if inputs.ndim == 3:
        return Explanation(pushes.reshape(inputs.shape[1:]), bias_gap)
    return Explanation(pushes, bias_gap, tuple(f"feature {f}" for f in range(len(pushes))))


def weight_maps(weights: np.ndarray, features: str) -> np.ndarray:
    """Rows of an image model's weights as pictures, (rows, height, width)."""
    if features == "patches":  # a cell has a weight for every filter, so show their typical size
        by_cell = weights.reshape(len(weights), -1, CELLS, CELLS)
        return np.sqrt(np.square(by_cell, dtype=np.float64).mean(axis=1))
    return weights.reshape(len(weights), *((16, 32) if features == "resnet18" else (28, 28)))


def nearest(inputs: np.ndarray, rows: np.ndarray, sample: np.ndarray, most: int) -> np.ndarray:
    """Those of the rows that lie closest to the sample, closest first."""
    distances = np.empty(len(rows))
    flat, target = inputs.reshape(len(inputs), -1), sample.ravel().astype(np.float32)
    for start in range(0, len(rows), 256):  # a few at a time stay in the CPU's cache
        gaps = flat[rows[start : start + 256]] - target
        distances[start : start + 256] = np.einsum("ij,ij->i", gaps, gaps)
    return rows[np.argsort(distances, kind="stable")[:most]]
