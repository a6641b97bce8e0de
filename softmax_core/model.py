"""The model: inputs become a row of features, and one linear layer scores them."""

import numpy as np
import torch
from torch import Tensor, nn


class LinearModel(nn.Module):
    """Logits for classification, or with a single output the prediction for regression."""

    def __init__(self, features: nn.Module, linear: nn.Linear) -> None:
        super().__init__()
        self.features = features  # nn.Flatten, fixed filters or a frozen network
        self.linear = linear

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.features(inputs)  # (N, 1, 28, 28) -> (N, 784)
        return self.linear(features.to(self.linear.weight.dtype))  # (N, outputs)


def linear_layer(weight: np.ndarray, bias: np.ndarray) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], len(weight), device="meta")  # draws no random numbers
    layer.weight, layer.bias = nn.Parameter(torch.tensor(weight)), nn.Parameter(torch.tensor(bias))
    return layer


def initial_weight(
    outputs: int, features: int, std: float, generator: torch.Generator
) -> np.ndarray:
    """The same as in a plain script that starts with torch.manual_seed(seed)."""
    torch.rand(outputs * (features + 1), generator=generator)  # its nn.Linear draws these first
    return torch.empty(outputs, features).normal_(std=std, generator=generator).numpy()
