"""Softmax regression in plain NumPy: the whole method, from top to bottom. Start reading here.

The shapes, for N samples of D features and K classes:

    x (N, D) the inputs       w (K, D) a row of weights for each class
    y (N,)   their classes    b (K,)   a bias for each class

The app trains with faster engines, and tests hold them equal to this file. To run it yourself:

    data = load_dataset("fashion-mnist")
    w, b, history = fit(data.train.inputs.reshape(-1, 784) / 255, data.train.targets, classes=10)
"""

import numpy as np
from numpy import ndarray


def linear(w: ndarray, b: ndarray, x: ndarray) -> ndarray:
    """logits = x wᵀ + b: a score for each class."""
    return x @ w.T + b  # (N, K)


def softmax(logits: ndarray) -> ndarray:
    """p[k] = exp(logits[k]) / Σ exp(logits): scores become probabilities that add up to 1.

    Subtracting the largest logit changes no ratio, and keeps exp from overflowing.
    """
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)  # (N, K)


def log_softmax(logits: ndarray) -> ndarray:
    """log p[k] = logits[k] − log Σ exp(logits), which stays finite where p[k] rounds to 0."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))  # (N, K)


def accuracy(logits: ndarray, y: ndarray) -> float:
    """The share of the samples whose largest logit is that of their true class."""
    return float((logits.argmax(axis=-1) == y).mean())


def sample_losses(logits: ndarray, y: ndarray) -> ndarray:
    """−log p[y]: near 0 if the true class got nearly all the probability, and large if little."""
    return -log_softmax(logits)[np.arange(len(y)), y]  # (N,)


def cross_entropy(logits: ndarray, y: ndarray) -> float:
    """The loss that training lowers: the mean of −log p[y] over the samples."""
    return float(sample_losses(logits, y).mean(dtype=np.float64))


def logit_gradient(logits: ndarray, y: ndarray) -> ndarray:
    """∂(−log p[y]) / ∂logits = p − onehot(y): the prediction less the truth."""
    errors = softmax(logits)
    errors[np.arange(len(y)), y] -= 1
    return errors  # (N, K)


def gradient(w: ndarray, b: ndarray, x: ndarray, y: ndarray) -> tuple[ndarray, ndarray]:
    """The cross-entropy's gradient, by the chain rule through logits = x wᵀ + b.

    ∂loss/∂w = (p − onehot(y))ᵀ x / N, and ∂loss/∂b = the mean of p − onehot(y).
    """
    errors = logit_gradient(linear(w, b, x), y)
    return errors.T @ x / len(x), errors.mean(axis=0)  # (K, D), (K,)


def sgd_step(w: ndarray, b: ndarray, x: ndarray, y: ndarray, lr: float) -> tuple[ndarray, ndarray]:
    """Move against one minibatch's gradient: w ← w − lr · ∂loss/∂w, and likewise for b."""
    w_gradient, b_gradient = gradient(w, b, x, y)
    return w - lr * w_gradient, b - lr * b_gradient


def fit(
    x: ndarray,
    y: ndarray,
    classes: int,
    lr: float = 0.1,
    batch_size: int = 256,
    epochs: int = 10,
    seed: int = 0,
) -> tuple[ndarray, ndarray, list[tuple[float, float]]]:
    """Minibatch stochastic gradient descent. Returns w, b and each epoch's loss and accuracy.

    Those are running means: each sample is scored just before the step that it takes part in.
    """
    random = np.random.default_rng(seed)
    w, b = random.normal(0, 0.01, (classes, x.shape[1])), np.zeros(classes)
    history = []
    for _epoch in range(epochs):
        order = random.permutation(len(x))
        total_loss = total_right = 0.0
        for start in range(0, len(x), batch_size):
            batch = order[start : start + batch_size]  # the last one may be short
            logits = linear(w, b, x[batch])
            total_loss += cross_entropy(logits, y[batch]) * len(batch)
            total_right += accuracy(logits, y[batch]) * len(batch)
            w, b = sgd_step(w, b, x[batch], y[batch], lr)
        history.append((total_loss / len(x), total_right / len(x)))
    return w, b, history
