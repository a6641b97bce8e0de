"""The method of from_scratch.py with torch.nn. Its step is the torch engine's own.

Tests hold it equal to the app's trainer. To run it yourself:

    data = load_dataset("fashion-mnist")
    x, y = torch.tensor(data.train.inputs).flatten(1) / 255, torch.tensor(data.train.targets)
    model, history = fit(x, y, classes=10)
"""

import torch
from torch import Tensor, nn

from softmax_core.engines.torch import train_step


def make_model(features: int, classes: int) -> nn.Linear:
    """Calling the layer on x gives the logits."""
    layer = nn.Linear(features, classes)
    nn.init.normal_(layer.weight, std=0.01)  # (K, D)
    nn.init.zeros_(layer.bias)  # (K,)
    return layer


def fit(
    x: Tensor,
    y: Tensor,
    classes: int,
    lr: float = 0.1,
    batch_size: int = 256,
    epochs: int = 10,
    seed: int = 0,
) -> tuple[nn.Linear, list[tuple[float, float]]]:
    """Returns the model, and each epoch's loss and accuracy."""
    torch.manual_seed(seed)
    model = make_model(x.shape[1], classes)
    optimizer = torch.optim.SGD(model.parameters(), lr)
    history = []
    for _epoch in range(epochs):
        total_loss = total_right = 0.0
        for batch in torch.randperm(len(x)).split(batch_size):
            loss, logits = train_step(model, optimizer, x[batch], y[batch])
            total_loss += loss.item() * len(batch)
            total_right += (logits.argmax(dim=1) == y[batch]).sum().item()
        history.append((total_loss / len(x), total_right / len(x)))
    return model, history
