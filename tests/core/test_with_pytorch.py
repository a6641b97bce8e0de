"""The PyTorch version that the lesson shows is the run that the app trains."""

import numpy as np
import torch

from softmax_core import TrainConfig, train, with_pytorch


def test_fit_repeats_the_apps_run_with_the_same_seed(sample):
    x, y = torch.tensor(sample.train.inputs).flatten(1) / 255, torch.tensor(sample.train.targets)
    model, history = with_pytorch.fit(x, y, classes=10, epochs=2, seed=3)
    run = train(sample, TrainConfig(epochs=2, seed=3))
    np.testing.assert_allclose(model.weight.detach(), run.weight, atol=1e-4)
    expected = [(epoch["train_loss"], epoch["train_accuracy"]) for epoch in run.epochs]
    np.testing.assert_allclose(history, expected, atol=1e-3)
