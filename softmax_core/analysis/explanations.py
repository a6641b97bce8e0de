"""Why a linear model answers as it does. Nothing here is an approximation."""

from typing import NamedTuple

import numpy as np

from softmax_core.data.sparse import SparseRows
from softmax_core.features import feature_kind
from softmax_core.training.run import Run


class Explanation(NamedTuple):
    """Each contribution is weight × input. With the bias they sum to the gap between two logits."""

    contributions: np.ndarray  # an image, or one number for each of `names`
    bias: float
    names: tuple[str, ...] = ()

    @property
    def gap(self) -> float:
        return float(self.contributions.sum() + self.bias)


def explain(run: Run, inputs: np.ndarray, toward: int, away: int | None = None) -> Explanation:
    """`inputs` is what the linear layer got for one sample: its uint8 image or its features.

    The gap is logit[toward] − logit[away]. With no `away`, as in regression, it is the output.
    """
    x = inputs.ravel() / (255 if inputs.dtype == np.uint8 else 1)
    weight, bias = run.weight.astype(np.float64), run.bias.astype(np.float64)
    if away is not None:
        weight, bias = weight - weight[away], bias - bias[away]
    contributions, bias_gap = weight[toward] * x, float(bias[toward])
    if run.encoder:  # a category's one-hot features belong to one column
        is_word = np.arange(len(x)) >= len(x) - run.encoder.word_count
        present = ~is_word | (x != 0)
        parts = np.array(run.encoder.feature_parts, object)[present]
        names, part = np.unique(parts, return_inverse=True)
        return Explanation(np.bincount(part, contributions[present]), bias_gap, tuple(names))
    kind = feature_kind(run.config.features)
    if kind.region and (run.features or inputs.shape == (1, *kind.grid)):
        return Explanation(contributions.reshape(-1, *kind.grid).sum(axis=0), bias_gap)
    return Explanation(contributions, bias_gap, tuple(f"feature {f}" for f in range(len(x))))


def weight_maps(weights: np.ndarray, features: str) -> np.ndarray:
    """Rows of an image model's weights as pictures, (rows, height, width).

    Where a grid square has a weight for each of many filters, it shows their root mean square.
    """
    kind = feature_kind(features)
    maps = weights.reshape(len(weights), -1, *kind.grid)
    return np.sqrt(np.square(maps, dtype=float).mean(axis=1)) if kind.pooled else maps[:, 0]


def nearest(
    inputs: np.ndarray | SparseRows, rows: np.ndarray, sample: np.ndarray, most: int
) -> np.ndarray:
    """Those of the rows that lie closest to the sample, closest first."""
    if isinstance(inputs, SparseRows):  # |x − s|² = |x|² − 2 x·s + |s|²
        x = inputs.csr[rows]
        return rows[np.argsort(x.power(2).sum(axis=1) - 2 * (x @ sample), kind="stable")[:most]]
    distances = np.empty(len(rows))
    flat, target = inputs.reshape(len(inputs), -1), sample.ravel().astype(np.float32)
    for start in range(0, len(rows), 256):  # a few at a time stay in the CPU's cache
        differences = flat[rows[start : start + 256]] - target
        distances[start : start + 256] = np.einsum("ij,ij->i", differences, differences)
    return rows[np.argsort(distances, kind="stable")[:most]]
