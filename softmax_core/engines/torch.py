"""A training step as one writes it in PyTorch: the definition that the kernel must match."""

import copy
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from softmax_core.engines import OPTIMIZERS
from softmax_core.engines.samples import Samples
from softmax_core.errors import LabError
from softmax_core.model import linear_layer
from softmax_core.settings import TrainConfig

MAX_AT_ONCE = 16_000_000  # inputs and outputs in memory. A larger batch is taken in parts
DEVICES = {"cpu": torch.cpu, "cuda": torch.cuda, "mps": torch.backends.mps}


def loss_of(outputs: Tensor, targets: Tensor) -> Tensor:
    if outputs.shape[1] == 1:
        return functional.mse_loss(outputs[:, 0], targets)
    return functional.cross_entropy(outputs, targets.long())  # softmax is inside


def train_step(layer: nn.Module, optimizer: torch.optim.Optimizer, x: Tensor, y: Tensor) -> tuple:
    outputs = layer(x)  # (batch, outputs)
    loss = loss_of(outputs, y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.detach(), outputs.detach()


def make_optimizer(layer: nn.Linear, config: TrainConfig) -> torch.optim.Optimizer:
    groups: list[dict] = [
        {"params": [layer.weight], "weight_decay": config.weight_decay},
        {"params": [layer.bias]},
    ]
    return getattr(torch.optim, OPTIMIZERS[config.optimizer].torch_class)(groups, **config.options)


class TorchEngine:
    step_overhead = 10_000_000

    def __init__(self, weight: np.ndarray, bias: np.ndarray, samples: Samples, config: TrainConfig):
        if not DEVICES[config.device].is_available():
            raise LabError(f"PyTorch finds no {config.device} device here. Choose the cpu device.")
        self.batch_size, self.scale = config.batch_size, samples.scale
        self.max_rows = MAX_AT_ONCE // sum(weight.shape) + 1
        self.inputs = torch.from_numpy(samples.inputs).to(config.device)
        self.targets = torch.from_numpy(samples.targets).to(config.device)
        self.weights = None
        if samples.weights is not None:
            self.weights = torch.from_numpy(samples.weights).to(config.device)
        self.layer = linear_layer(weight, bias).to(config.device)
        self.optimizer = make_optimizer(self.layer, config)

    @torch.enable_grad()
    def apply(self, rows: np.ndarray, rates: np.ndarray) -> np.ndarray:
        batches = torch.from_numpy(rows).to(self.inputs.device).split(self.batch_size)
        sums = []
        for batch, lr in zip(batches, rates.tolist(), strict=True):
            for group in self.optimizer.param_groups:
                group["lr"] = lr
            sums.append(self._step(batch))
        return torch.stack(sums).cpu().numpy()

    def _step(self, batch: Tensor) -> Tensor:
        """Returns the summed loss and the number right."""
        if len(batch) <= self.max_rows and self.weights is None:
            x, y = self._rows(batch)
            loss, outputs = train_step(self.layer, self.optimizer, x, y)
            return _sums(loss, outputs, y)
        self.optimizer.zero_grad()
        sums = []
        for part in batch.split(self.max_rows):  # their gradients add up
            x, y = self._rows(part)
            loss = trained = loss_of(outputs := self.layer(x), y)
            if self.weights is not None:
                losses = functional.cross_entropy(outputs, y.long(), reduction="none")
                trained = (self.weights[part] * losses).mean()
            (trained * len(part) / len(batch)).backward()
            sums.append(_sums(loss.detach(), outputs.detach(), y))
        self.optimizer.step()
        return torch.stack(sums).sum(dim=0)

    def _rows(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        return self.inputs.index_select(0, rows).float() * self.scale, self.targets[rows]

    def parameters(self) -> tuple[np.ndarray, np.ndarray]:
        weight, bias = (each.numpy(force=True).copy() for each in self.layer.parameters())
        return weight, bias

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin.layer, twin.optimizer = copy.deepcopy((self.layer, self.optimizer))
        return twin


def _sums(loss: Tensor, outputs: Tensor, y: Tensor) -> Tensor:
    return torch.stack([loss * len(y), (outputs.argmax(dim=1) == y).sum()])
