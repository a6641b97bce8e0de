"""Other ways to train the same model, each doing the same work as `train()`.

That is: a reshuffle each epoch, the short last batch, loss and accuracy on every batch, a pass
over the test set after each epoch, and one over the training set at the end (for regression, after
every epoch). Each returns its last epoch's mean training loss.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from softmax_core.data.dataset import Dataset, Split
from softmax_core.settings import TrainConfig

Peer = Callable[[], float]
SCORED_AT_ONCE = 1_000


def _torch_loop(data: Dataset, config: TrainConfig, batches: Callable, test: Iterable) -> float:
    model = nn.Sequential(nn.Flatten(), layer := nn.Linear(784, len(data.classes)))
    nn.init.normal_(layer.weight, std=0.01)
    optimizer = torch.optim.SGD(model.parameters(), lr=config.lr)
    for _ in range(config.epochs):
        total = right = 0.0
        for x, y in batches():
            logits = model(x)
            loss = nn.functional.cross_entropy(logits, y)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(y)
            right += (logits.argmax(1) == y).sum().item()
        _torch_scores(model, test)
    _torch_scores(model, batches())
    return total / len(data.train)


@torch.no_grad()
def _torch_scores(model: nn.Module, batches: Iterable) -> None:
    for x, y in batches:
        logits = model(x)
        nn.functional.cross_entropy(logits, y).item()
        (logits.argmax(1) == y).sum().item()


def tutorial(data: Dataset, config: TrainConfig) -> Peer:
    """torchvision's own data set class and ToTensor under a DataLoader, given our copy's bytes."""
    from torchvision import datasets, transforms

    def loader(split: Split, shuffle: bool) -> DataLoader:
        images = datasets.FashionMNIST.__new__(datasets.FashionMNIST)
        images.data, images.targets = torch.tensor(split.inputs[:, 0]), torch.tensor(split.targets)
        images.transform, images.target_transform = transforms.ToTensor(), None
        return DataLoader(images, config.batch_size, shuffle=shuffle)

    train, test = loader(data.train, True), loader(data.test, False)
    return partial(_torch_loop, data, config, lambda: train, test)


def autograd(data: Dataset, config: TrainConfig) -> Peer:
    (x, y), test = ((torch.tensor(s.inputs) / 255, torch.tensor(s.targets)) for s in data.splits)

    def batches() -> Iterable:
        return ((x[rows], y[rows]) for rows in torch.randperm(len(y)).split(config.batch_size))

    return partial(_torch_loop, data, config, batches, [test])


def jax_scan(data: Dataset, config: TrainConfig, by_hand: bool) -> Peer:
    """A jitted lax.scan in its best layout: uint8 pixels and (outputs, features) weights.

    Shuffling is left to NumPy, which is much faster at it. `by_hand` writes the gradient out.
    """
    import jax
    import jax.numpy as jnp

    def on_device(split: Split) -> tuple:
        x = split.inputs.reshape(len(split), -1)
        y = split.targets.astype(np.int32 if data.classes else np.float32)
        return jnp.asarray(x if x.dtype == np.uint8 else x.astype(np.float32)), jnp.asarray(y)

    def floats(x: Any) -> Any:
        return x.astype(jnp.float32) * (1 / 255) if x.dtype == jnp.uint8 else x

    def score(outputs: Any, y: Any) -> tuple:
        if not data.classes:
            return jnp.mean((outputs[:, 0] - y) ** 2), 0
        picked = jnp.take_along_axis(jax.nn.log_softmax(outputs), y[:, None], 1)
        return -picked.mean(), (outputs.argmax(1) == y).sum()

    def objective(weights: tuple, x: Any, y: Any) -> tuple:
        return score(x @ weights[0].T + weights[1], y)

    def step(train: tuple, state: tuple, rows: Any) -> tuple:
        (weights, velocity), x, y = state, floats(train[0][rows]), train[1][rows]
        if by_hand:
            outputs = x @ weights[0].T + weights[1]
            loss, right = score(outputs, y)
            if data.classes:
                d = (jax.nn.softmax(outputs) - jax.nn.one_hot(y, len(data.classes))) / len(rows)
            else:
                d = 2 * (outputs - y[:, None]) / len(rows)
            change = d.T @ x, d.sum(0)
        else:
            (loss, right), change = jax.value_and_grad(objective, has_aux=True)(weights, x, y)
        if config.momentum:
            change = velocity = jax.tree.map(lambda v, g: config.momentum * v + g, velocity, change)
        weights = jax.tree.map(lambda w, g: w - config.lr * g, weights, change)
        return (weights, velocity), (loss * len(rows), right)

    @jax.jit
    def scores(weights: tuple, split: tuple) -> tuple:
        """In chunks that stay in the cache, which is faster than all at once."""
        whole = len(split[1]) // SCORED_AT_ONCE * SCORED_AT_ONCE
        chunks = [each[:whole].reshape(-1, SCORED_AT_ONCE, *each.shape[1:]) for each in split]
        parts = jax.lax.map(lambda xy: objective(weights, floats(xy[0]), xy[1]), chunks)
        return parts, objective(weights, floats(split[0][whole:]), split[1][whole:])

    @jax.jit
    def epoch(state: tuple, order: Any, train: tuple, test: tuple) -> tuple:
        whole = len(order) - len(order) % config.batch_size
        batches = order[:whole].reshape(-1, config.batch_size)
        state, (losses, rights) = jax.lax.scan(partial(step, train), state, batches)
        total, right = losses.sum(), rights.sum()
        if whole < len(order):
            state, (loss, last_right) = step(train, state, order[whole:])
            total, right = total + loss, right + last_right
        return state, (total / len(order), right, scores(state[0], test))

    train, test = map(on_device, data.splits)

    def run() -> float:
        random, shape = np.random.default_rng(0), (len(data.classes) or 1, train[0].shape[1])
        weights = random.normal(0, 0.01, shape).astype(np.float32), np.zeros(shape[0], np.float32)
        state, history, on_train = (weights, jax.tree.map(np.zeros_like, weights)), [], []
        for left in reversed(range(config.epochs)):
            order = random.permutation(len(data.train)).astype(np.int32)
            state, row = epoch(state, order, train, test)
            history.append(row)  # not waited for, so the next shuffle overlaps this epoch
            if not left or not data.classes:
                on_train.append(scores(state[0], train))
        return float(jax.block_until_ready((history, on_train))[0][-1][0])

    run()  # compiling is not counted
    return run
