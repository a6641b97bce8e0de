"""The model: inputs become a row of features, and one linear layer scores them."""

import torch
from torch import Tensor, nn


class LinearModel(nn.Module):
    """Logits for classification, or with a single output the prediction for regression."""

    def __init__(self, n_features: int, n_outputs: int) -> None:
        super().__init__()
        self.features: nn.Module = nn.Flatten()  # or fixed filters, or a frozen network
        self.linear = nn.Linear(n_features, n_outputs)

    def initialise(self, generator: torch.Generator) -> None:
        # A plain script's nn.Linear draws these first. Doing likewise gives us the very same run as
        # a script that starts with torch.manual_seed(seed).
        for parameter in self.linear.parameters():
            nn.init.uniform_(parameter, generator=generator)
        nn.init.normal_(self.linear.weight, std=0.01, generator=generator)
        nn.init.zeros_(self.linear.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.features(inputs)  # (N, 1, 28, 28) -> (N, 784)
        return self.linear(features.to(self.linear.weight.dtype))  # (N, outputs)
