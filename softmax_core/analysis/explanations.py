"""Why a linear model answers as it does. Nothing here is an approximation."""

from typing import NamedTuple

import numpy as np

from softmax_core.features import feature_kind
from softmax_core.training.run import Run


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
    kind = feature_kind(run.config.features)
    if kind.region and (run.features or inputs.shape == (1, *kind.grid)):
        return Explanation(pushes.reshape(-1, *kind.grid).sum(axis=0), bias_gap)
    return Explanation(pushes, bias_gap, tuple(f"feature {f}" for f in range(len(pushes))))


def weight_maps(weights: np.ndarray, features: str) -> np.ndarray:
    """Rows of an image model's weights as pictures, (rows, height, width).

    Where a grid square has a weight for each of many filters, it shows their root mean square.
    """
    maps = weights.reshape(len(weights), -1, *feature_kind(features).grid)
    return maps[:, 0] if maps.shape[1] == 1 else np.sqrt(np.square(maps, dtype=float).mean(axis=1))


def nearest(inputs: np.ndarray, rows: np.ndarray, sample: np.ndarray, most: int) -> np.ndarray:
    """Those of the rows that lie closest to the sample, closest first."""
    distances = np.empty(len(rows))
    flat, target = inputs.reshape(len(inputs), -1), sample.ravel().astype(np.float32)
    for start in range(0, len(rows), 256):  # a few at a time stay in the CPU's cache
        gaps = flat[rows[start : start + 256]] - target
        distances[start : start + 256] = np.einsum("ij,ij->i", gaps, gaps)
    return rows[np.argsort(distances, kind="stable")[:most]]
