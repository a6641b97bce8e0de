"""How far the coefficients of an unpenalised exact fit would vary from one sample to the next.

Their covariance is the inverse of the Fisher information: XᵀX / σ² for least squares. Forming that
would square the condition number, so this works on its square root, by QR and then an SVD.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from softmax_core.engines.samples import CHUNK, Samples
from softmax_core.from_scratch import softmax
from softmax_core.progress import Progress, Work
from softmax_core.training.plan import SMALL_PENALTY
from softmax_core.training.run import Run

NO_PENALTY = 1e-9  # a classifier's exact fit always has a penalty, but one this small does nothing
MAX_PARAMETERS = 1000
MAX_WORK = 2e11  # rows × outputs × parameters²
ROUNDING = 1e-11  # a smaller singular value belongs to a direction that the data does not fix
HELD_BY_PENALTY = 100  # so does an information per row of less than this × NO_PENALTY


def is_unpenalised(run: Run) -> bool:
    """A penalty, class weights or an early stop would make the usual formulas wrong."""
    config = run.config
    is_plain = config.weight_decay <= (NO_PENALTY if run.classes else 0) and not config.balance
    return config.is_exact and run.status == "finished" and is_plain


def how_to_get(run: Run) -> str:
    """For a run that is not unpenalised."""
    start = "For standard errors, use the exact optimizer with a weight decay of"
    if not run.classes:
        return f"{start} 0."
    unweighted = ", and do not balance the classes" * run.config.balance
    return f"{start} 1e-9 (it takes 0 as {SMALL_PENALTY:g}){unweighted}."


def is_too_large(run: Run) -> bool:
    size = run.weight.size + run.bias.size
    return size > MAX_PARAMETERS or run.n_train * run.bias.size * size**2 > MAX_WORK


def standard_errors(
    run: Run, samples: Samples, to_terms: Callable[[ndarray], ndarray], groups: ndarray | None
) -> Work[ndarray]:
    """Of `to_terms(parameters)`, a linear map that takes a stack of (outputs, features + 1).

    They are NaN for terms that the data does not fix, as where columns repeat each other or
    separate the classes. With `groups`, numbered from 0, they are cluster-robust: a group's errors
    may go together.
    """
    parameters, n = np.column_stack([run.weight, run.bias]), len(samples)
    size, squares = parameters.size, 0.0
    root: Any = np.zeros((size, size))  # rootᵀ root is the information
    gradients = np.zeros((0 if groups is None else groups.max() + 1, size))  # summed by group
    step = max(2 * size, CHUNK // size) // len(parameters)
    for start in range(0, n, step):
        rows = samples.rows[start : start + step]
        x = np.column_stack([samples.floats(rows), np.ones(len(rows))])
        residuals, information = _sample_terms(x, samples.targets[rows], parameters)
        root = np.linalg.qr(np.vstack([root, information]), mode="r")
        squares += np.square(residuals).sum()
        if groups is not None:
            each = residuals[:, :, None] * x[:, None, :]
            np.add.at(gradients, groups[start : start + step], each.reshape(len(rows), size))
        yield Progress("Finding standard errors", start / n)

    norms = np.linalg.norm(root, axis=0).clip(min=1e-300)
    _, singular_values, axes = np.linalg.svd(root / norms)
    axes, fixed = axes / norms, singular_values > ROUNDING
    if run.classes:  # where the classes separate, only the penalty keeps the weights finite
        per_row = (singular_values / np.linalg.norm(axes, axis=1)) ** 2 / n
        fixed &= per_row > HELD_BY_PENALTY * NO_PENALTY
    spare_rows = n - fixed.sum()
    if spare_rows < 1 or not fixed.any() or len(gradients) == 1:
        return np.full(parameters.shape, np.nan)

    factor = axes[fixed] / singular_values[fixed, None]  # factorᵀ factor is the covariance
    if groups is not None:
        correction = len(gradients) / (len(gradients) - 1) * (n - 1) / spare_rows
        factor = np.linalg.qr(gradients @ factor.T, mode="r") @ factor * np.sqrt(correction)
    elif not run.classes:
        factor *= np.sqrt(squares / spare_rows)

    def lengths(vectors: ndarray) -> ndarray:
        return np.linalg.norm(to_terms(vectors.reshape(-1, *parameters.shape)), axis=0)

    is_free = lengths(axes * ~fixed[:, None]) > 1e-4 * lengths(axes)
    return np.where(is_free, np.nan, lengths(factor))


def _sample_terms(x: ndarray, y: ndarray, parameters: ndarray) -> tuple[ndarray, ndarray]:
    """The residuals, (N, outputs), and rows whose outer products sum to the information."""
    outputs = x @ parameters.T
    if len(parameters) == 1:
        return y[:, None] - outputs, x
    p, one_hot = softmax(outputs), np.eye(len(parameters))
    roots = np.sqrt(p)[:, :, None] * (one_hot - p[:, None, :])  # of diag(p) − p pᵀ
    rows = np.einsum("njk,nf->njkf", roots, x).reshape(-1, parameters.size)
    return one_hot[y.astype(np.intp)] - p, rows
