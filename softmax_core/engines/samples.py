"""Data as the linear layer sees it, and how well a layer does on it."""

import math
from collections.abc import Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from softmax_core.data.dataset import Split
from softmax_core.errors import LabError
from softmax_core.from_scratch import sample_losses
from softmax_core.progress import finish

T = TypeVar("T")
Pausing = Generator[Any, None, T]  # long work, which can pause at each `yield`
CHUNK = 500_000  # numbers: few enough to stay in the CPU's cache
KERNEL_WORK = 1_000_000_000  # multiply-adds in one call to the kernel


@dataclass(frozen=True)
class Samples:
    inputs: Any  # (N, features): an array or, for words in float64, a SciPy CSR array
    targets: np.ndarray  # (N,) floats, class indices included
    rows: np.ndarray  # the ones in use, so that a subset costs no copy
    weights: np.ndarray | None = None  # (N,): what each counts for in training, but not in scores

    @classmethod
    def of(cls, split: Split, precision: np.dtype | type = np.float32) -> "Samples":
        if precision == np.float64 and hasattr(split.inputs, "csr"):
            inputs = split.inputs.csr.astype(np.float64)
        else:
            flat = split.inputs.reshape(len(split), np.prod(split.inputs.shape[1:]))
            # Numba would compile afresh for read-only or scattered arrays.
            kind = flat.dtype if flat.dtype in (np.uint8, np.float32) else precision
            inputs = np.require(flat, kind, ["C", "W"])
        return cls(inputs, split.targets.astype(precision), np.arange(len(split), dtype=np.int64))

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, rows: np.ndarray) -> "Samples":
        return replace(self, rows=np.ascontiguousarray(rows, np.int64))

    def balanced(self) -> "Samples":
        """With weights that average 1, and give each class among these rows the same total."""
        y = self.targets.astype(np.intp)
        counts = np.bincount(y[self.rows], minlength=y.max() + 1)
        by_class = len(self) / np.count_nonzero(counts) / counts.clip(min=1)
        return replace(self, weights=by_class[y].astype(self.targets.dtype))

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.inputs, np.ndarray)

    @property
    def scale(self) -> float:
        """Pixels are stored as 0 to 255, and mean 0 to 1."""
        return 1 / 255 if self.inputs.dtype == np.uint8 else 1.0

    def floats(self, rows: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        if self.is_sparse:
            return self.inputs[:, columns][rows].toarray()
        return np.multiply(self.inputs[rows, columns], self.scale, dtype=np.float64)

    def chunks(self, outputs: int = 0, dtype: type = np.float64) -> Iterator[tuple[slice, Any]]:
        """Groups of samples, each with its place, and with room for its outputs. Only read them."""
        size, in_order = self._chunk_rows(outputs), (np.diff(self.rows) == 1).all()
        for start in range(0, len(self) or 1, size):
            rows = self.rows[start : start + size]
            x = self.inputs[rows[0] : rows[-1] + 1] if in_order and len(rows) else self.inputs[rows]
            x = x.astype(dtype, copy=False)
            if self.scale != 1:
                x *= self.scale  # pixels were copied by the conversion
            yield slice(start, start + len(rows)), x

    def _chunk_rows(self, outputs: int) -> int:
        if self.is_sparse:  # each chunk costs a pass over all the weights, so there are few
            return 4 * CHUNK // (outputs + 1) + 1
        return CHUNK // (outputs + max(50, self.inputs.shape[1])) + 1

    def outputs(self, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """The layer's outputs, shaped (outputs, N): NumPy reduces fastest down the columns."""
        if kernel := self._kernel_for(weight):
            return kernel.layer_outputs(self, weight, bias)
        return np.hstack([weight @ x.T for _, x in self.chunks()]) + bias[:, np.newaxis]

    def _kernel_for(self, weight: np.ndarray) -> Any:
        """None for an exact solution, which keeps its float64, or if Numba is missing."""
        if weight.shape[1] != self.inputs.shape[1]:  # the kernel would read past the arrays
            raise LabError("This model was trained on data of another shape.")
        return _kernel() if weight.dtype == np.float32 else None

    def score(self, weight: np.ndarray, bias: np.ndarray) -> dict[str, float]:
        """Means over all the samples: the loss and, for classification, the accuracy."""
        return finish(self.scoring(weight, bias))

    def scoring(self, weight: np.ndarray, bias: np.ndarray) -> Pausing[dict[str, float]]:
        if len(weight) > 1 and not weight.any() and not bias.any():  # every class ties
            first = float(np.mean(self.targets[self.rows] == 0))
            return {"loss": math.log(len(weight)), "accuracy": first}
        kernel, totals = self._kernel_for(weight), np.zeros(2)
        size = KERNEL_WORK // weight.size + 1 if kernel else self._chunk_rows(len(weight))
        for start in range(0, len(self), size):
            part = self.only(self.rows[start : start + size])
            totals += (kernel.summed_scores if kernel else Samples._summed_scores)(
                part, weight, bias
            )
            yield
        loss, accuracy = (totals / len(self)).tolist()
        return {"loss": loss, "accuracy": accuracy} if len(weight) > 1 else {"loss": loss}

    @np.errstate(all="ignore")  # a loss that overflows is the caller's to report
    def _summed_scores(self, weight: np.ndarray, bias: np.ndarray) -> tuple[float, int]:
        """The summed loss and the number right."""
        outputs, y = self.outputs(weight, bias), self.targets[self.rows]
        if len(outputs) == 1:
            return np.square(outputs[0] - y).sum(dtype=np.float64), 0
        losses = sample_losses(outputs.T, y.astype(np.intp))
        return losses.sum(dtype=np.float64), int((outputs.argmax(axis=0) == y).sum())


@cache
def _kernel() -> Any:
    with suppress(ImportError):
        return import_module("softmax_core.engines.fused.kernel")


def outputs_for(split: Split, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """(N, outputs), by the same sums that score a run: so every page and export agrees with it."""
    return Samples.of(split, weight.dtype).outputs(weight, bias).T
