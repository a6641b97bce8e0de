"""Which solver `optimizer="exact"` means, and the same fit on bare arrays, which needs no torch."""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from softmax_core.data.dataset import Split
from softmax_core.engines.cores import one_thread
from softmax_core.engines.engine import Solver
from softmax_core.engines.exact.least_squares import LeastSquares
from softmax_core.engines.exact.newton import MAX_STEPS, Newton
from softmax_core.engines.exact.penalty import choose_penalty
from softmax_core.engines.samples import Pausing, Samples
from softmax_core.progress import finish


class SparseRidge(Newton):
    """Conjugate gradients keep sparse data sparse. To a run, they are one step."""

    def step(self, parameters: ndarray) -> Pausing[tuple[ndarray, bool]]:
        return self.minimum(parameters)


def exact_solver(outputs: int, samples: Samples, weight_decay: float) -> Solver:
    if outputs > 1:
        return Newton(samples, outputs, weight_decay)
    if samples.is_sparse and weight_decay:
        return SparseRidge(samples, outputs, weight_decay)
    return LeastSquares(samples, weight_decay)


class Fit(NamedTuple):
    weight: ndarray  # (outputs, features)
    bias: ndarray
    weight_decay: float
    steps: int
    converged: bool


@one_thread()
def fit_exact(
    inputs: ndarray,
    targets: ndarray,
    classes: int,
    weight_decay: float | None = None,
    balance: bool = False,
) -> Fit:
    """Inputs are finite, as in a `Split`. Targets are class indices, or numbers for 0 `classes`.

    Without a `weight_decay`, it chooses one on these rows. `balance` weights the classes equally.
    """
    samples = Samples.of(Split(inputs, np.asarray(targets)), np.float64)
    samples, outputs = samples.balanced() if balance and classes else samples, classes or 1
    parameters = np.zeros((outputs, samples.inputs.shape[1] + 1))
    if weight_decay is None:
        weight_decay, parameters = finish(choose_penalty(samples, outputs))
    solver = exact_solver(outputs, samples, weight_decay)
    for steps in range(1, MAX_STEPS + 1):  # noqa: B007 - the last value is returned
        before, (parameters, converged) = parameters, finish(solver.step(parameters))
        if converged or np.array_equal(before, parameters):
            break
    return Fit(parameters[:, :-1], parameters[:, -1], weight_decay, steps, converged)
