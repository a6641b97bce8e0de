"""Softmax regression solved to its minimum by Newton's method, in float64.

A step solves H s = −g, for the objective's gradient g and Hessian H. H is too large to write down,
so conjugate gradients find s from products H v alone.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from numpy import ndarray

from softmax_core.engines.exact.objective import Objective, Point, dot
from softmax_core.engines.exact.preconditioner import Blocks, Diagonal
from softmax_core.engines.samples import Pausing, Samples

TOLERANCE = 1e-10  # on how much lower the loss could go before the last step
GRADIENT_TOLERANCE = 1e-4  # for a feature of size 1
MAX_STEPS, MAX_CG_ITERATIONS = 100, 50
MAX_PRECONDITIONER_SIZE = 12_000_000  # numbers


class Newton:
    def __init__(
        self, samples: Samples, outputs: int, weight_decay: float, max_width: int = 2**31
    ) -> None:
        self.objective = objective = Objective(samples, outputs, weight_decay)
        self.max_width = min(max_width, int(np.sqrt(MAX_PRECONDITIONER_SIZE / outputs)))
        # The tolerances are for a loss of about 1, but a squared error has the target's units.
        self.unit = 1.0 if outputs > 1 else float(objective.y.var()) or 1.0
        # These only save work, so forks of a run may share them.
        self._preconditioner: list[Blocks | Diagonal] = []
        self._reached: Point | None = None

    def with_decay(self, weight_decay: float) -> Self:
        """It shares all that does not depend on the penalty."""
        other = copy.copy(self)
        other.objective, other._reached = self.objective.with_decay(weight_decay), None
        return other

    def step(self, parameters: ndarray) -> Pausing[tuple[ndarray, bool]]:
        """Better parameters, or the same if none are found, and whether they are the minimum."""
        return self._step(parameters, roughly=0)

    def minimum(self, start: ndarray, roughly: float = 0) -> Pausing[tuple[ndarray, bool]]:
        """Steps to the end, or until one promises less than the share `roughly` of the loss."""
        for _ in range(MAX_STEPS):
            parameters, converged = yield from self._step(start, roughly)
            if converged or np.array_equal(parameters, start):
                break
            start = parameters
        return parameters, converged

    def _step(self, parameters: ndarray, roughly: float) -> Pausing[tuple[ndarray, bool]]:
        objective, samples, here = self.objective, self.objective.samples, self._reached
        if samples.is_sparse:  # SciPy's sparse products want each feature's weights side by side
            parameters = np.asfortranarray(parameters)
        if not (here and np.array_equal(here.parameters, parameters)):
            here = yield from objective.at(parameters)
        if not self._preconditioner:
            sparse = samples.is_sparse and Diagonal(samples)
            self._preconditioner.append(
                sparse or (yield from Blocks().fit(samples, self.max_width))
            )
        inverse = yield from self._preconditioner[0].inverse(objective, here)
        times = partial(objective.hessian_times, here)
        step = yield from conjugate_gradients(times, -here.gradient, inverse, self.unit)

        decrement = abs(dot(here.gradient, step))  # twice the fall in loss that it predicts
        # A wild outlier can make every step look useless while the slope is still steep.
        limits = GRADIENT_TOLERANCE * self.unit**0.5 * self._preconditioner[0].feature_sizes
        converged = decrement < TOLERANCE * self.unit and (np.abs(here.gradient) < limits).all()
        if converged or decrement < roughly * here.value:
            return parameters + step, True
        for step_size in 0.5 ** np.arange(40):  # far from the minimum, a whole step can overshoot
            there = yield from objective.at(parameters + step_size * step)
            if there.value <= here.value - step_size * decrement / 9 + 1e-15 * self.unit:
                break
        else:
            return parameters, False
        # Where the loss flattens out, as it does for well separated classes, a step falls short.
        if step_size == 1 and here.value - there.value > 0.57 * decrement:
            further = yield from objective.at(parameters + 2 * step)
            there = further if further.value < there.value else there
        self._reached = there
        return there.parameters, False


def conjugate_gradients(
    times: Callable[[ndarray], Pausing[ndarray]],
    b: ndarray,
    preconditioner: Callable[[ndarray], ndarray],
    unit: float,
) -> Pausing[ndarray]:
    """An s with times(s) ≈ b. The tolerance tightens as b shrinks, toward the minimum."""
    solution, residual, direction = np.zeros_like(b), b.copy(order="K"), preconditioner(b)
    rho = dot(residual, direction)
    tolerance = rho * np.clip(np.sqrt(abs(rho) / unit), 0.001, 0.1)
    for _ in range(MAX_CG_ITERATIONS):
        if rho <= tolerance:
            break
        product = yield from times(direction)
        alpha = np.divide(rho, dot(direction, product))
        solution += alpha * direction
        residual -= alpha * product
        preconditioned = preconditioner(residual)
        previous_rho, rho = rho, dot(residual, preconditioned)
        direction = preconditioned + rho / previous_rho * direction
    return solution
