"""Softmax regression solved to its minimum by Newton's method, in float64.

A step solves H s = −g, for the objective's gradient g and Hessian H. H is too large to write down,
so conjugate gradients find s from products H v alone.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import ndarray

from softmax_core.engines.exact.objective import Objective, Point
from softmax_core.engines.exact.preconditioner import Projection, block_preconditioner, project
from softmax_core.engines.samples import Pausing, Samples

TOLERANCE = 1e-12  # on how much lower the loss could still go
GRADIENT_TOLERANCE = 1e-4  # for a feature of size 1
MAX_CG_ITERATIONS = 50
MAX_PRECONDITIONER_SIZE = 12_000_000  # numbers


class Newton:
    def __init__(self, samples: Samples, weight_decay: float, max_width: int = 2**31) -> None:
        self.objective, self.max_width = Objective(samples, weight_decay), max_width
        # These two only save work, so forks of a run may share them.
        self._projection: Projection | None = None
        self._reached: Point | None = None

    def step(self, parameters: ndarray) -> Pausing[tuple[ndarray, bool]]:
        """Better parameters, or the same if none are found, and whether they are the minimum."""
        objective, here = self.objective, self._reached
        if not (here and np.array_equal(here.parameters, parameters)):
            here = yield from objective.at(parameters)
        if not self._projection:
            width = min(self.max_width, int(np.sqrt(MAX_PRECONDITIONER_SIZE / len(parameters))))
            self._projection = yield from project(objective.samples, width)
        preconditioner = yield from block_preconditioner(objective, here, self._projection)
        times = partial(objective.hessian_times, here)
        step = yield from conjugate_gradients(times, -here.gradient, preconditioner)

        decrement = abs(np.vdot(here.gradient, step))  # twice the fall in loss that it predicts
        # A wild outlier can make every step look useless while the slope is still steep.
        flat = (np.abs(here.gradient) < GRADIENT_TOLERANCE * self._projection.feature_sizes).all()
        if flat and decrement < TOLERANCE:
            return parameters + step, True
        for step_size in 0.5 ** np.arange(40):  # far from the minimum, a whole step can overshoot
            there = yield from objective.at(parameters + step_size * step)
            if there.value <= here.value - step_size * decrement / 9 + 1e-15:
                self._reached = there
                return there.parameters, False
        return parameters, False


def conjugate_gradients(
    times: Callable[[ndarray], Pausing[ndarray]],
    b: ndarray,
    preconditioner: Callable[[ndarray], ndarray],
) -> Pausing[ndarray]:
    """An s with times(s) ≈ b. The tolerance tightens as b shrinks, toward the minimum."""
    solution, residual, direction = np.zeros_like(b), b, preconditioner(b)
    rho = np.vdot(residual, direction)
    tolerance = rho * np.clip(np.sqrt(abs(rho)), 0.001, 0.1)
    for _ in range(MAX_CG_ITERATIONS):
        if rho <= tolerance:
            break
        product = yield from times(direction)
        alpha = rho / np.vdot(direction, product)
        solution, residual = solution + alpha * direction, residual - alpha * product
        preconditioned = preconditioner(residual)
        previous_rho, rho = rho, np.vdot(residual, preconditioned)
        direction = preconditioned + rho / previous_rho * direction
    return solution
