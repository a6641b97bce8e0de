"""Linear regression: data with a known answer, the loss, and a fit by any method."""

import torch
from torch import Tensor, nn, tensor

from softmax_core.exercises.mistakes import BROADCAST, SUM
from softmax_core.exercises.trial import Trial, WrongAnswerError, expect, numbers, pair

TRUTHS = ([1.5, -2.2, 0.8], 2.7), ([-1.0, 2.0], -0.5)  # w and b
FIT_TOLERANCE = 0.05  # for each parameter: room for SGD's jitter, but not for stopping early


def make_data(trial: Trial) -> None:
    w, b = tensor(TRUTHS[0][0]), TRUTHS[0][1]
    x, y = _draw(trial, w, b, 4, 0.0)
    exact = x @ w.double() + b
    no_noise = "With no noise, y should be exactly x @ w + b. Is the noise multiplied by `noise`?"
    expect(y, exact, [(exact - b, "The bias is left out.")], no_noise, "y, for the x returned")

    for n in (4, 4000):
        x, y = _draw(trial, w, b, n, 0.5)
        errors = y - x @ w.double() - b
        if errors.abs().max() < 1e-4:
            mistake = "No noise is added."
        elif errors.std() < 1e-4:
            mistake = "One number is added to every target, which only moves the bias. Draw n."
        elif n > 4 and abs(errors.mean()) > 0.05:
            mistake = "The noise is not centred on 0. Use torch.randn: torch.rand is uniform."
        elif n > 4 and not abs(errors.std() - 0.5) < 0.05:
            mistake = "The noise has the wrong size: `noise` is its standard deviation."
        else:
            continue
        expected = "a draw for each sample, with mean 0 and standard deviation 0.5"
        raise WrongAnswerError(mistake, expected, errors, "y − (x @ w + b)")


def _draw(trial: Trial, w: Tensor, b: float, n: int, noise: float) -> tuple[Tensor, Tensor]:
    x, y = pair(trial.call(w=w, b=b, n=n, noise=noise), "x and y")
    if x.shape != (n, len(w)) or y.shape not in ((n,), (n, 1)):
        mistake = BROADCAST if y.shape == (n, n) else "Each sample needs a row of x and one y."
        got = f"x {tuple(x.shape)} and y {tuple(y.shape)}"
        raise WrongAnswerError(mistake, f"x {n, len(w)} and y {(n,)}", got, "shapes")
    if not x.std(0).all():
        raise WrongAnswerError("Every sample is the same. Draw x at random.", "varied rows", x, "x")
    return x, y.flatten()


def squared_error(trial: Trial) -> None:
    for predicted, targets in (([2.5, 0.0, -1.0], [3.0, 2.0, -4.0]), ([1.0, 4.0], [0.5, 7.0])):
        predictions, y = tensor(predicted)[:, None], tensor(targets)
        errors, every_pair = predictions[:, 0] - y, (predictions - y).square()
        squares, reshape = errors.square(), f"{BROADCAST} Give both the same shape first."
        mistakes = [
            *((each, reshape) for each in (every_pair, every_pair.mean(), every_pair.sum())),
            (every_pair.sum() / len(y), reshape),
            (squares.sum(), SUM),
            (squares, "This is each sample's loss. Return their mean."),
            (squares.mean() / 2, "This is half of it, as some books define it. Leave out the ½."),
            (squares.mean().sqrt(), "This is its square root, the RMSE."),
            (errors.abs().mean(), "The errors are not squared."),
            (errors.mean(), "The errors are not squared."),
            (errors.mean().square(), "The mean is squared. Square each error, then take the mean."),
        ]
        expect(trial.call(predictions=predictions, y=y), squares.mean(), mistakes)


def fit_linear(trial: Trial) -> None:
    for true_w, true_b in TRUTHS:
        x = torch.rand(1000, len(true_w))
        y = x @ tensor(true_w) + true_b + 0.01 * torch.randn(len(x))
        answer = trial.call(x=x, y=y)
        w, b = pair([*answer.parameters()] if isinstance(answer, nn.Module) else answer, "w and b")
        if (w.numel(), b.numel()) != (len(true_w), 1):
            mistake = "It should return a weight for each feature, and then one bias."
            raise WrongAnswerError(mistake, (len(true_w), 1), (w.numel(), b.numel()), "sizes")
        got, truth = torch.cat([w.flatten(), b.flatten()]), numbers([*true_w, true_b])
        if not (got - truth).abs().max() < FIT_TOLERANCE:
            mistake = _why_no_fit(got[:-1], got[-1], x.double(), y.double())
            raise WrongAnswerError(mistake, truth, got, "w, then b")


def _why_no_fit(w: Tensor, b: Tensor, x: Tensor, y: Tensor) -> str:
    errors = x @ w + b - y
    if not errors.square().mean() < 2 * y.square().mean():
        return "The fit diverges. Lower the learning rate, and check the sign and zero_grad."
    if b == 0:
        return "The bias is not learned."
    if abs(errors.mean()) < 0.2 and errors.var() > 0.75 * y.var():
        return f"{BROADCAST} Its loss is lowest when every prediction is the mean of y, as here."
    return (
        "It stops short of the minimum. Train for longer or with a larger learning rate, "
        "and check zero_grad."
    )
