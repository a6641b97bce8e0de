"""Right answers pass in any style, and a check leaves no trace."""

import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from notebooks import solutions
from softmax_core import LabError, from_scratch
from softmax_core.exercises import EXERCISES, check, check_all, check_losses


def python_batches(x, y, size):
    order = random.sample(range(len(x)), len(x))
    return [(x[order[i : i + size]], y[order[i : i + size]]) for i in range(0, len(x), size)]


def softmax_in_place(logits):
    logits -= logits.max(1, keepdim=True).values
    return logits.exp_().div_(logits.sum(1, keepdim=True))


def autograd(w, b, x, y):
    return torch.autograd.grad(F.cross_entropy(x @ w.T + b, y), (w, b))


def columns_gradient(w, b, x, y):
    errors = ((x @ w + b).softmax(1) - F.one_hot(y, len(b))) / len(y)
    return x.T @ errors, errors.sum(0, keepdim=True)


def numpy_gradient(w, b, x, y):
    """It runs on tensors too, but for one sample: NumPy takes a lone label for a plain index."""
    w, b, x = map(np.asarray, (w, b, x))
    p, truth = from_scratch.softmax(x @ w.T + b), np.eye(len(b))[y]
    return (p.T @ x - truth.T @ x) / len(x), (p - truth).mean(0)


def step_in_place(w, b, x, y, lr):
    F.cross_entropy(x @ w + b, y).backward()
    with torch.no_grad():
        for parameter in (w, b):
            parameter -= lr * parameter.grad
            parameter.grad.zero_()


class Model(nn.Module):
    def __init__(self, features, classes):
        super().__init__()
        self.w = nn.Parameter(0.01 * torch.randn(features, classes))
        self.b = nn.Parameter(torch.zeros(classes))

    def forward(self, x):
        return x.flatten(1) @ self.w + self.b


def epoch_clearing_last(model, loader, optimizer):
    totals = np.zeros(2)
    for x, y in loader:
        losses = nn.CrossEntropyLoss(reduction="none")(logits := model.train()(x), y)
        losses.mean().backward()
        optimizer.step()
        model.zero_grad()
        totals += losses.sum().item(), (logits.argmax(1) == y).sum().item()
    return totals / len(loader.dataset)


def column_data(w, b, n, noise):
    x = np.random.normal(size=(n, len(w)))
    return x, x @ w.numpy()[:, None] + b + np.random.normal(0, noise, (n, 1))


def least_squares(x, y):
    fitted = np.linalg.lstsq(np.c_[x.numpy(), np.ones(len(x))], y.numpy())[0]
    return fitted[:-1].tolist(), fitted[-1]


def fitted_layer(x, y):
    layer = nn.Linear(x.shape[1], 1)
    optimizer = torch.optim.Adam(layer.parameters(), 0.1)
    for _ in range(400):
        optimizer.zero_grad()
        F.mse_loss(layer(x), y[:, None]).backward()
        optimizer.step()
    return layer


STYLES = [
    *((name, getattr(solutions, name)) for name in EXERCISES),
    *(
        (name, getattr(from_scratch, name))
        for name in ("softmax", "cross_entropy", "accuracy", "gradient", "sgd_step")
    ),
    ("batches", python_batches),
    ("batches", lambda x, y, size: DataLoader(TensorDataset(x, y), size, shuffle=True)),
    ("softmax", nn.Softmax(dim=-1)),
    ("softmax", softmax_in_place),
    ("softmax", lambda z: (z - z.logsumexp(1, keepdim=True)).exp()),
    ("softmax", lambda z: [row.double().softmax(0) for row in z]),
    ("cross_entropy", nn.CrossEntropyLoss()),
    ("cross_entropy", lambda z, y: (z.logsumexp(1) - z.gather(1, y[:, None])[:, 0]).mean().item()),
    (
        "accuracy",
        lambda z, y: sum(int(r.argmax() == k) for r, k in zip(z, y, strict=True)) / len(y),
    ),
    ("gradient", autograd),
    ("gradient", columns_gradient),
    ("gradient", numpy_gradient),
    ("sgd_step", step_in_place),
    ("make_model", Model),
    ("make_model", lambda *sizes: nn.Sequential(nn.Flatten(), solutions.make_model(*sizes))),
    ("train_epoch", epoch_clearing_last),
    ("make_data", column_data),
    ("squared_error", lambda p, y: F.mse_loss(p, y.view(-1, 1))),
    ("fit_linear", least_squares),
    ("fit_linear", fitted_layer),
]


@pytest.mark.parametrize(("name", "function"), STYLES, ids=[name for name, _ in STYLES])
def test_a_right_answer_passes(name, function):
    result = check(name, function)
    assert result and "is right" in str(result), result


def test_another_convention_is_pointed_out():
    assert "(features, classes)" in str(check("gradient", columns_gradient))
    assert "requires_grad" in str(check("gradient", autograd))
    assert "NumPy arrays" in str(check("softmax", from_scratch.softmax))
    assert "needs" not in str(check("gradient", solutions.gradient))


def test_a_check_leaves_the_random_state_and_autograd_as_they_were():
    def meddler(logits):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(5)
        torch.set_grad_enabled(False)
        raise RuntimeError

    def draws(between):
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(1)
        between()
        return random.random(), np.random.random(), torch.rand(1).item(), torch.is_grad_enabled()

    expected = draws(lambda: None)
    assert draws(lambda: check_all(vars(solutions))) == expected
    assert draws(lambda: check("softmax", meddler)) == expected


def test_a_check_works_where_autograd_is_off():
    with torch.no_grad():
        assert check_all(vars(solutions), "gradient", "train_epoch")


def test_check_all_names_what_is_left():
    result = check_all({**vars(solutions), "softmax": torch.exp, "evaluate": None})
    assert not result and "10 of 12" in str(result) and "softmax, evaluate." in str(result)
    assert not check_all({}, "accuracy")


def test_an_unknown_exercise_lists_the_real_ones():
    with pytest.raises(LabError, match="cross_entropy"):
        check("crossentropy", F.cross_entropy)


def losses_of(dataset, lr=0.1):
    torch.manual_seed(3)
    x, y = torch.tensor(dataset.train.inputs).flatten(1) / 255, torch.tensor(dataset.train.targets)
    model = solutions.make_model(784, 10)
    optimizer = torch.optim.SGD(model.parameters(), lr)
    return [
        solutions.train_epoch(model, solutions.batches(x, y, 256), optimizer)[0] for _ in range(10)
    ]


def test_the_solutions_match_the_published_table(fashion):
    losses = losses_of(fashion)
    result = check_losses(fashion, losses)
    assert result and "0.7842" in str(result)
    assert not check_losses(fashion, [*losses[:9], losses[9] + 0.015])
    assert not check_losses(fashion, losses[:5])


def test_the_sample_tells_the_recipe_from_a_near_one(sample):
    assert check_losses(sample, losses_of(sample))
    assert not check_losses(sample, losses_of(sample, lr=0.08))
    assert not check_losses(sample, [float("nan")] * 10)
