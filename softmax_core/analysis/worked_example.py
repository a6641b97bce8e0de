"""Softmax on one sample, with every number along the way kept for showing."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from softmax_core import from_scratch

FLOAT32_LIMIT = float(np.log(np.finfo(np.float32).max))  # the largest exponent that fits


@dataclass(frozen=True)
class Example:
    x: np.ndarray  # (features,)
    weight: np.ndarray  # (classes, features)
    bias: np.ndarray  # (classes,)
    true: int = 0
    temperature: float = 1.0

    @property
    def logits(self) -> np.ndarray:
        return from_scratch.linear(self.weight, self.bias, self.x)

    @property
    def exponentials(self) -> np.ndarray:
        return np.exp(self.logits / self.temperature)

    @property
    def probabilities(self) -> np.ndarray:
        return from_scratch.softmax(self.logits / self.temperature)

    @property
    def likeliest(self) -> list[int]:
        """More than one class, if they tie."""
        return np.flatnonzero(self.logits > self.logits.max() - 1e-9).tolist()

    @property
    def _batch(self) -> tuple[np.ndarray, np.ndarray]:
        """The logits and the label, as a batch of one."""
        return self.logits[np.newaxis] / self.temperature, np.array([self.true])

    @property
    def one_hot(self) -> np.ndarray:
        return np.eye(len(self.bias))[self.true]

    @property
    def cross_entropy(self) -> float:
        return abs(from_scratch.cross_entropy(*self._batch))  # a sure answer gives −0.0

    @property
    def squared_error(self) -> float:
        return float(np.square(self.probabilities - self.one_hot).sum())

    @property
    def gradient(self) -> np.ndarray:
        """Of the cross-entropy, with respect to the logits."""
        return from_scratch.logit_gradient(*self._batch)[0] / self.temperature

    @property
    def squared_error_gradient(self) -> np.ndarray:
        """It has a factor p, so it fades just when the model is sure and wrong."""
        p, error = self.probabilities, self.probabilities - self.one_hot
        return 2 * p * (error - error @ p) / self.temperature

    def same_as(self, other: "Example") -> bool:
        return all(map(np.array_equal, astuple(self), astuple(other)))

    def stepped(self, lr: float) -> "Example":
        weight = self.weight - lr * np.outer(self.gradient, self.x)
        return replace(self, weight=weight, bias=self.bias - lr * self.gradient)

    def with_true_logit(self, logit: float) -> "Example":
        return replace(self, bias=self.bias + self.one_hot * (logit - self.logits[self.true]))


def float32_softmax(logits: np.ndarray, stable: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The exponents, exponentials and probabilities, overflow and all."""
    exponents = logits.astype(np.float32)
    if stable:
        exponents -= exponents.max()
    with np.errstate(all="ignore"):
        exponentials = np.exp(exponents)
        return exponents, exponentials, exponentials / exponentials.sum()
