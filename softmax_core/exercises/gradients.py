"""The gradient by hand and the SGD step, held against autograd."""

from collections.abc import Callable
from itertools import product
from typing import Any

import torch
from torch import Tensor, tensor
from torch.nn import functional

from softmax_core.exercises.mistakes import (
    CLASSES_FROM_Y,
    NO_ZERO_GRAD,
    ONE_ROW,
    SUM,
    TWICE,
    WRONG_AXIS,
)
from softmax_core.exercises.trial import (
    Mistakes,
    Trial,
    WrongAnswerError,
    crash_means,
    expect,
    lines_reached,
    pair,
)


def _problems() -> list[tuple[Tensor, Tensor, Tensor, Tensor, str]]:
    """w, b, x, y and what a crash means. No two sizes are equal, so that any transpose shows."""
    w, b = tensor([[0.5, -1.0], [0.0, 1.0], [-0.5, 0.5]]), tensor([0.5, 0.0, -1.0])
    x, y = tensor([[1.0, 2.0], [-1.0, 0.5], [0.0, -2.0], [2.0, 1.0]]), tensor([0, 2, 1, 2])
    return [(w, b, x, y, ""), (-w, b, x, y % 2, CLASSES_FROM_Y), (w, b, x[:1], y[1:2], ONE_ROW)]


def _gradients(w: Tensor, b: Tensor, x: Tensor, y: Tensor) -> tuple[tuple[Tensor, ...], list]:
    """Autograd's gradients for w and b, and those that known mistakes give."""
    w, b = w.clone().requires_grad_(), b.clone().requires_grad_()
    logits, truth = x @ w.T + b, functional.one_hot(y, len(b))

    def of(loss: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad(loss, (w, b), retain_graph=True)

    def chained(errors: Tensor) -> tuple[Tensor, ...]:
        return of((errors.detach() * logits).sum() / len(x))

    p = logits.softmax(1)
    return of(functional.cross_entropy(logits, y)), [
        (chained((p - truth) * len(x)), SUM),
        (chained(truth - p), "The sign is reversed. The gradient, p − onehot(y), points uphill."),
        (chained(p), "The one-hot labels are not subtracted from the probabilities."),
        (chained(logits - truth), "Softmax is missing: the error is p − onehot(y)."),
        (chained((logits - b).softmax(1) - truth), "The bias is left out of the logits."),
        (chained(logits.softmax(0) - truth), WRONG_AXIS),
        (chained(p.softmax(1) - truth), TWICE),
        (of(functional.cross_entropy(p, y)), TWICE),
        (chained((p - truth) / len(x)), "It is divided by the number of samples twice."),
    ]


def _in_any_convention(trial: Trial, examine: Callable[[bool, bool], None]) -> None:
    """Books differ on whether w has a row or a column for each class, and on using autograd.

    The first convention in which the function runs at all is taken to be the one that it means.
    """
    failures = []
    for tracked, transposed in product((False, True), repeat=2):
        needs = ["w of shape (features, classes)"] * transposed + ["requires_grad=True"] * tracked
        trial.remark = f"It needs {' and '.join(needs)}, so train it that way." if needs else ""
        try:
            return examine(transposed, tracked)
        except WrongAnswerError:
            raise
        except Exception as error:
            failures.append((error, trial.given))
    # None ran, so report the one that got through the most of the function's lines.
    failure, trial.given = max(failures, key=lambda each: lines_reached(each[0]))
    trial.remark = ""
    raise failure


def _parameters(w: Tensor, b: Tensor, transposed: bool, tracked: bool) -> list[Tensor]:
    return [each.clone().requires_grad_(tracked) for each in (w.T if transposed else w, b)]


def _expect_both(
    answer: tuple[Any, ...], right: tuple[Any, ...], mistakes: Mistakes, transposed: bool, what: str
) -> None:
    def turned(w: Tensor) -> Tensor:
        return w.T if transposed else w

    w_mistakes = [(turned(w), words) for (w, _), words in mistakes]
    w_mistakes += [(turned(right[0]).T, "It is transposed. It should have the shape of w.")]
    expect(answer[0], turned(right[0]), w_mistakes, what=f"{what} w")
    expect(answer[1], right[1], [(b, words) for (_, b), words in mistakes], what=f"{what} b")


def gradient(trial: Trial) -> None:
    def examine(transposed: bool, tracked: bool) -> None:
        for w, b, x, y, cause in _problems():
            trial.given = {"w": w.T if transposed else w, "b": b, "x": x, "y": y}
            parameters = _parameters(w, b, transposed, tracked)
            with crash_means(cause):
                answer = trial.function(*parameters, x.clone(), y.clone())
            both = pair(answer, "the gradients for w and b")
            _expect_both(both, *_gradients(w, b, x, y), transposed, "gradient for")

    _in_any_convention(trial, examine)


def sgd_step(trial: Trial) -> None:
    def examine(transposed: bool, tracked: bool) -> None:
        for (w, b, x, y, cause), lr in zip(_problems(), (0.5, 0.1, 0.3), strict=True):
            parameters: Any = _parameters(w, b, transposed, tracked)
            stale: tuple[Any, ...] = (0, 0)
            for _ in range(2):  # a gradient that is not cleared shows only in the second step
                trial.given = {"w": w.T if transposed else w, "b": b, "x": x, "y": y, "lr": lr}
                # It may return the new parameters, or change the old ones in place.
                with crash_means(cause):
                    answer = trial.function(*parameters, x.clone(), y.clone(), lr)
                parameters = parameters if answer is None else answer
                (dw, db), wrong = _gradients(w, b, x, y)
                mistakes = [
                    ((w, b), "It has not moved. Return the new w and b."),
                    ((w + lr * dw, b + lr * db), "It steps uphill. Subtract the gradient."),
                    ((w - dw, b - db), "The learning rate is not used."),
                    ((w - lr * (dw + stale[0]), b - lr * (db + stale[1])), NO_ZERO_GRAD),
                    *(((w - lr * gw, b - lr * gb), words) for (gw, gb), words in wrong),
                ]
                w, b, stale = w - lr * dw, b - lr * db, (dw, db)
                _expect_both(pair(parameters, "w and b"), (w, b), mistakes, transposed, "new")

    _in_any_convention(trial, examine)
