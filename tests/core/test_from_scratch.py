"""The plain NumPy version against finite differences, both engines and the published run."""

import subprocess
import sys

import numpy as np
import pytest
import torch

from softmax_core import TrainConfig, from_scratch
from softmax_core.training.trainer import Trainer
from tests.support import ROOT, random_data

# A published run of the textbook recipe: each epoch's training loss and accuracy.
LOSSES = [0.7842, 0.5694, 0.5243, 0.5010, 0.4849, 0.4735, 0.4634, 0.4579, 0.4525, 0.4468]
ACCURACIES = [0.7510, 0.8135, 0.8260, 0.8328, 0.8363, 0.8403, 0.8437, 0.8452, 0.8459, 0.8478]


def test_softmax_and_its_loss_are_torchs_even_where_exp_overflows():
    logits = np.random.default_rng(0).normal(size=(6, 4)) * [[1], [1], [10], [100], [1e3], [1e6]]
    y = np.arange(6) % 4
    np.testing.assert_allclose(from_scratch.softmax(logits), torch.tensor(logits).softmax(dim=1))
    theirs = torch.nn.functional.cross_entropy(torch.tensor(logits), torch.tensor(y))
    assert from_scratch.cross_entropy(logits, y) == pytest.approx(theirs.item())


def test_the_gradient_is_the_finite_difference_of_the_loss():
    random = np.random.default_rng(0)
    w, b, x = (random.normal(size=shape) for shape in [(3, 5), 3, (7, 5)])
    y = random.integers(0, 3, 7)
    for parameter, gradient in zip((w, b), from_scratch.gradient(w, b, x, y), strict=True):
        for place in np.ndindex(parameter.shape):
            losses = []
            for change in (1e-6, -2e-6):
                parameter[place] += change
                losses.append(from_scratch.cross_entropy(from_scratch.linear(w, b, x), y))
            parameter[place] += 1e-6
            assert gradient[place] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("engine", ["fused", "torch"])
def test_each_engine_takes_the_same_steps(engine):
    data = random_data(n=100, features=40, classes=4)
    trainer = Trainer(data, TrainConfig(lr=0.3, batch_size=32, order="fixed", engine=engine))
    _, w, b = trainer.result().snapshots[0]
    loss = right = 0
    for start in range(0, 100, 32):
        x, y = data.train.inputs[start : start + 32], data.train.targets[start : start + 32]
        logits = from_scratch.linear(w, b, x)
        loss += from_scratch.cross_entropy(logits, y) * len(y) / 100
        right += from_scratch.accuracy(logits, y) * len(y) / 100
        w, b = from_scratch.sgd_step(w, b, x, y, lr=0.3)
        trainer.advance(1)
        np.testing.assert_allclose(trainer.result().weight, w, atol=1e-6)
        np.testing.assert_allclose(trainer.result().bias, b, atol=1e-6)
    (epoch,) = trainer.result().epochs
    assert (epoch["train_loss"], epoch["train_accuracy"]) == pytest.approx((loss, right), rel=1e-5)


def test_fit_repeats_the_published_run(fashion):
    x = fashion.train.inputs.reshape(-1, 784) / np.float32(255)
    history = from_scratch.fit(x, fashion.train.targets, classes=10)[2]
    np.testing.assert_allclose(history, np.column_stack([LOSSES, ACCURACIES]), atol=0.006)


def test_it_needs_nothing_but_numpy():
    script = "import sys, softmax_core.from_scratch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).split()
    assert "numpy" in loaded and not {"torch", "numba", "pandas"} & set(loaded)
