"""Linear regression solved outright, in float64."""

import numpy as np


def least_squares(x: np.ndarray, y: np.ndarray, weight_decay: float = 0.0) -> np.ndarray:
    """The weights, then the bias, that minimise mean((x·w + b − y)²) + weight_decay / 2 · |w|².

    The textbook's normal equations square the condition number, so this uses an SVD instead.
    Where columns repeat each other, it shares the weight between them.
    """
    n, features = x.shape
    norms = np.linalg.norm(x, axis=0)  # measured before centring, as the rounding errors were
    norms[norms == 0] = 1
    mean = x.mean(axis=0)
    mean += (x - mean).mean(axis=0)  # a long sum drifts, and the drift would pass for a signal
    design, target = x - mean, y - y.mean()
    if weight_decay:  # a penalty is the same as extra rows that ask each weight to be zero
        design = np.vstack([design, np.sqrt(n * weight_decay / 2) * np.eye(features)])
        target = np.concatenate([target, np.zeros(features)])
        norms = np.hypot(norms, np.sqrt(n * weight_decay / 2))
    design /= norms
    left, singular_values, right = np.linalg.svd(design, full_matrices=False)
    kept = singular_values > 100 * np.finfo(float).eps * np.sqrt(features)  # the rest is rounding
    weights = right[kept].T @ ((target @ left)[kept] / singular_values[kept]) / norms
    return np.append(weights, y.mean() - mean @ weights)
