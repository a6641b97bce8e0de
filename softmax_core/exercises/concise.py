"""The same model with torch.nn: its layer, one epoch of training, and scoring a test set."""

from typing import NamedTuple

import torch
from torch import Tensor, nn, tensor
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset

from softmax_core.exercises.mistakes import NO_ZERO_GRAD, SUM, TWICE
from softmax_core.exercises.trial import Trial, WrongAnswerError, expect, pair, same, unreadable

STD, LR, BATCH_SIZE = 0.01, 0.5, 4
# Batches of 4, 4 and 3, chosen so that each mistake below gives a different answer.
X = [[1, 2], [-1, 0], [0, -2], [2, 1], [1, -1], [-2, 1], [0, 1], [2, -2], [-1, -1], [1, 0], [-2, 2]]
Y = [1, 2, 0, 1, 0, 2, 1, 0, 1, 0, 2]


def make_model(trial: Trial) -> None:
    """Judged by what the model computes, so any arrangement of modules will do."""
    for features, classes in ((784, 10), (300, 20)):
        model = trial.call(features=features, classes=classes)
        if not isinstance(model, nn.Module):
            raise unreadable(model, "an nn.Module")
        weight, bias = _as_linear(model, features, classes)
        trained = sum(each.numel() for each in model.parameters() if each.requires_grad)
        if trained != (needed := classes * (features + 1)):
            mistake = "It should train one weight matrix and one bias, as one nn.Linear does."
            raise WrongAnswerError(mistake, needed, trained, "number of parameters")
        _check_initial(weight, features)
        expect(bias, torch.zeros(classes), otherwise="The bias is not set to zero.", what="bias")


@torch.no_grad()
def _as_linear(model: nn.Module, features: int, classes: int) -> tuple[Tensor, Tensor]:
    """The weights, (features, classes), and the bias, read off the model's outputs."""
    x = 10 * torch.randn(2, features)
    logits = model(x)
    if logits.shape != (2, classes):
        mistake = "It should give each sample one logit for each class."
        raise WrongAnswerError(mistake, (2, classes), tuple(logits.shape), "shape for 2 samples")
    if same(logits.sum(1).double(), [1, 1]) or same(logits.logsumexp(1).double(), [0, 0]):
        raise WrongAnswerError(f"{TWICE} Leave it out of the model.", "logits", "their softmax")
    bias = model(torch.zeros(2, features))[0]
    weight = model(torch.eye(features)) - bias
    mistake = "The model is not linear. It needs no activation, dropout or hidden layer."
    expect(logits, x @ weight + bias, otherwise=mistake, what="logits for 2 random samples")
    return weight, bias


def _check_initial(weight: Tensor, features: int) -> None:
    std, mean = float(weight.std()), float(weight.mean())
    is_uniform = float((weight - mean).abs().max()) < 1.9 * std  # a uniform ends at √3 deviations
    if std < 1e-7:
        mistake = "The weights are all equal. That can train, but the recipe draws them at random."
    elif is_uniform and abs(std * (3 * features) ** 0.5 - 1) < 0.05:
        mistake = "These are nn.Linear's own initial weights. Set them with nn.init.normal_."
    elif is_uniform:
        mistake = "The weights are uniform. Draw them from a normal distribution."
    elif abs(std - 1) < 0.05:
        mistake = "The size is left at 1. Pass std=0.01 by name, as normal_ takes the mean first."
    elif abs(mean) > std / 10:
        mistake = "The weights are not centred on 0."
    elif abs(std / STD - 1) > 0.1:
        mistake = "The weights have the wrong size. Pass std=0.01: it is not the variance."
    else:
        return
    got = f"mean {mean:z.4f}, standard deviation {std:.2g}"
    raise WrongAnswerError(mistake, f"normal, mean 0, standard deviation {STD}", got, "weights")


class _Epoch(NamedTuple):
    parameters: Tensor  # afterwards: the weights, with the bias as a last column
    losses: Tensor  # each sample's
    right: Tensor


def _start() -> tuple[nn.Linear, DataLoader]:
    model = nn.Linear(2, 3)
    model.weight = nn.Parameter(tensor([[0.5, -1.0], [0.0, 1.0], [-0.5, 0.5]]))
    model.bias = nn.Parameter(tensor([0.5, 0.0, -1.0]))
    return model, DataLoader(TensorDataset(1.0 * tensor(X), tensor(Y)), BATCH_SIZE)


def _parameters(model: nn.Linear) -> Tensor:
    return torch.column_stack([model.weight, model.bias]).detach()


def _epoch(mistake: str = "", lr: float = LR, model: nn.Linear | None = None) -> _Epoch:
    """A right epoch, or one with the named mistake."""
    untrained, loader = _start()
    model = model or untrained
    optimizer, losses, right = torch.optim.SGD(model.parameters(), lr), [], []
    for x, y in list(loader)[: {"first only": 1, "drop last": -1}.get(mistake)]:
        logits = model(x).softmax(1) if mistake == "twice" else model(x)
        if mistake != "no zero_grad":
            optimizer.zero_grad()
        reduction = "sum" if mistake == "sum" else "mean"
        functional.cross_entropy(logits, y, reduction=reduction).backward()
        optimizer.step()
        scored = (model(x) if mistake == "scored late" else logits).detach()
        losses.append(functional.cross_entropy(scored, y, reduction="none"))
        right.append(1.0 * (scored.argmax(1) == y))
    return _Epoch(_parameters(model), torch.cat(losses), torch.cat(right))


def _wrong_averages(values: Tensor) -> list[tuple[Tensor, str]]:
    batches = values.split(BATCH_SIZE)
    means = torch.stack([batch.mean() for batch in batches])
    weigh = "Multiply each batch's mean by its size, add those up, and divide by the samples."
    return [
        (means.mean(), f"A mean of batch means, which overweights the short last batch. {weigh}"),
        (means.sum() / len(values), f"Batch means are divided by the number of samples. {weigh}"),
        (means.sum(), f"A sum of batch means. {weigh}"),
        (values.sum(), SUM),
        (values.sum() / len(batches), "It is divided by the number of batches, not of samples."),
        (values.sum() / len(batches) / BATCH_SIZE, "The short last batch is counted as full."),
        (means.sum() * BATCH_SIZE / len(values), "The short last batch is counted as full."),
        (means[-1], "It comes from one batch, the last. Add up over all of them."),
        (means[0], "It comes from one batch, the first. Is `return` inside the loop?"),
        (torch.cat(batches[:-1]).mean(), "The short last batch is dropped."),
        (100 * values.mean(), "This is a percentage. Return a share, from 0 to 1."),
    ]


def _expect_scores(answer: object, right: _Epoch, *wrong: tuple[_Epoch, str]) -> None:
    loss, accuracy = pair(answer, "the loss and the accuracy")
    swapped = right.right.mean(), "The loss should come first, and the accuracy second."
    for what, got, values, others in (
        ("loss", loss, right.losses, [*((e.losses.mean(), words) for e, words in wrong), swapped]),
        ("accuracy", accuracy, right.right, [(e.right.mean(), words) for e, words in wrong]),
    ):
        expect(got, values.mean(), _wrong_averages(values) + others, what=what)


def _given(model: nn.Linear) -> dict[str, str]:
    return {
        "model": f"nn.Linear with weight {model.weight.tolist()} and bias {model.bias.tolist()}",
        "loader": f"batches of {BATCH_SIZE}, in order, from\nx = {X}\ny = {Y}",
    }


def train_epoch(trial: Trial) -> None:
    model, loader = _start()
    trial.given = _given(model) | {"optimizer": f"SGD with lr={LR}"}
    answer = trial.function(model, loader, torch.optim.SGD(model.parameters(), LR))
    right = _epoch()
    unmoved = "Nothing was learned. Call zero_grad(), backward() and step(), in that order."
    mistakes = [
        (_epoch("no zero_grad").parameters, NO_ZERO_GRAD),
        (_epoch("twice").parameters, TWICE),
        (_epoch("sum").parameters, SUM),
        (_epoch("drop last").parameters, "The short last batch is dropped."),
        (_epoch("first only").parameters, "Only one batch is used. Is `return` inside the loop?"),
        (_epoch(lr=0).parameters, unmoved),
    ]
    otherwise = "Each batch should get one step of the optimizer, on its mean cross-entropy."
    expect(_parameters(model), right.parameters, mistakes, otherwise, "weight and bias")
    use = "Use the logits that each step was computed from."
    late = _epoch("scored late"), f"Each batch is scored after its step. {use}"
    at_end = _epoch(lr=0, model=model), f"The model is scored once the epoch is over. {use}"
    _expect_scores(answer, right, late, at_end)


def evaluate(trial: Trial) -> None:
    model, loader = _start()
    trial.given = _given(model)
    answer, right = trial.function(model, loader), _epoch(lr=0)
    mistake = "It trains on the data that it should only score."
    expect(_parameters(model), right.parameters, otherwise=mistake, what="weight and bias")
    _expect_scores(answer, right, (_epoch("twice", lr=0), TWICE))
