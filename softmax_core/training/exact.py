"""`optimizer="exact"`: engines that go to the minimum itself, in float64, on all the samples."""

import numpy as np
import torch
from torch import Tensor, nn

from softmax_core.settings import TrainConfig
from softmax_core.training.least_squares import least_squares
from softmax_core.training.samples import Samples
from softmax_core.training.torch_engine import loss_of

ITERATIONS = 5  # of L-BFGS, in what the history calls an epoch
TOLERANCE = 1e-7  # on the largest entry of the gradient
MOST_WHITENED = 2_000  # features: beyond this, decorrelating them costs more than it saves
NO_BATCH_SCORES = np.zeros((1, 2))  # the trainer scores exact solutions on the whole split


class LeastSquaresEngine:
    step_overhead, converged = 0, True

    def __init__(self, layer: nn.Linear, samples: Samples, config: TrainConfig) -> None:
        self.layer, self.samples, self.weight_decay = layer, samples, config.weight_decay

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        x, y = self.samples.floats(self.samples.rows), self.samples.targets[self.samples.rows]
        solution = torch.from_numpy(least_squares(x, y, self.weight_decay))
        self.layer.load_state_dict({"weight": solution[None, :-1], "bias": solution[-1:]})
        return NO_BATCH_SCORES


class LbfgsEngine:
    """Minimises the mean cross-entropy + weight_decay / 2 · |W|²."""

    step_overhead = 2**62  # one step to a slice

    def __init__(self, layer: nn.Linear, samples: Samples, config: TrainConfig) -> None:
        self.layer, self.samples, self.weight_decay = layer, samples, config.weight_decay
        self.converged = False
        # L-BFGS searches as if the features were centred and uncorrelated: the minimum is the
        # same, and it is found in a fraction of the iterations.
        some = torch.from_numpy(samples.floats(samples.rows[:: -(-len(samples) // 5000)]))
        self.mean = some.mean(dim=0)
        some -= self.mean
        curvature = 0.05 / len(some)  # p(1 − p) is about 0.05 near a typical minimum
        if some.shape[1] <= MOST_WHITENED:
            variances, self.axes = torch.linalg.eigh(some.T @ some)
        else:
            variances, self.axes = some.square().sum(dim=0), None
        self.stretch = (curvature * variances.clamp(min=0) + self.weight_decay).rsqrt()
        self.position = torch.zeros(len(layer.bias), some.shape[1] + 1, dtype=torch.float64)
        self.optimizer = torch.optim.LBFGS(
            [self.position.requires_grad_()],
            max_iter=ITERATIONS,
            max_eval=10 * ITERATIONS,
            tolerance_grad=TOLERANCE,
            tolerance_change=1e-14,
            history_size=30,
            line_search_fn="strong_wolfe",
        )

    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        before = self.optimizer.state[self.position].get("n_iter", 0)
        self.optimizer.step(self._objective)
        self.converged = self.optimizer.state[self.position]["n_iter"] < before + ITERATIONS
        self.layer.load_state_dict(dict(zip(["weight", "bias"], self._parameters(), strict=True)))
        return NO_BATCH_SCORES

    def _parameters(self) -> tuple[Tensor, Tensor]:
        weight = self.position[:, :-1] * self.stretch
        weight = weight if self.axes is None else weight @ self.axes.T
        return weight, 4 * self.position[:, -1] - weight @ self.mean

    def _objective(self) -> float:
        """The gradient is summed a chunk at a time, so the data is never all in float64."""
        self.optimizer.zero_grad()
        parameters = self._parameters()
        weight, bias = (each.detach().requires_grad_() for each in parameters)
        total = self.weight_decay / 2 * weight.square().sum()
        total.backward()
        for rows in self.samples.chunks():
            x, y = map(torch.from_numpy, (self.samples.floats(rows), self.samples.targets[rows]))
            loss = loss_of((weight @ x.T).T + bias, y) * len(rows) / len(self.samples)
            loss.backward()
            total = total.detach() + loss.detach()
        torch.autograd.backward(parameters, [weight.grad, bias.grad])
        return total.item()
