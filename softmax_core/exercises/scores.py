"""Softmax, cross-entropy and accuracy. The right answers come from PyTorch's own functions.

An ordinary input comes first, so that a failure on an extreme one can have only one cause.
"""

import torch
from torch import Tensor, tensor
from torch.nn import functional

from softmax_core.exercises.mistakes import (
    BROADCAST,
    CLASSES_FROM_Y,
    KEEPDIM,
    LOG_OF_ZERO,
    NO_AXIS,
    NO_MAXIMUM,
    NOT_MAXIMUM,
    ONE_MAXIMUM,
    ONE_ROW,
    SUM,
    TWICE,
    WRONG_AXIS,
)
from softmax_core.exercises.trial import Trial, crash_means, expect, numbers

# Square, so that a wrong axis gives wrong numbers, which say more than an error would.
SQUARE = [[1.0, 2.0, 3.0], [2.0, 0.0, -1.0], [0.5, 1.5, 0.0]]
WIDE = [[1.0, -2.0, 0.5, 0.0], [-1.0, 3.0, 3.5, 2.0]]
HUGE = [[1000.0, 1001.0, 1002.0], [1002.0, 1000.0, 999.0]]
FAR_APART = [[1000.0, 1001.0, 1002.0], [-1002.0, -1000.0, -999.0]]
SURE = [[-1000.0, 0.0, 1000.0], [0.0, 1.0, 2.0]]
CASES = (WIDE, ""), (WIDE[:1], ONE_ROW), (HUGE, NO_MAXIMUM), (FAR_APART, ONE_MAXIMUM)


def _wrong_probabilities(logits: Tensor) -> list[tuple[Tensor, str]]:
    """For square logits. Each mistake is there with each way of subtracting a maximum."""
    wrong = [(logits.softmax(1).softmax(1), TWICE), (logits.softmax(0), WRONG_AXIS)]
    wrong += [((logits - logits.amax(1)).softmax(1), KEEPDIM)]
    wrong += [((logits - logits.amax(0)).softmax(1), WRONG_AXIS)]
    for largest in (0, logits.amax(1, keepdim=True), logits.amax(1), logits.amax(0)):
        powers = (logits - largest).exp()
        wrong += [(powers / powers.sum(0), WRONG_AXIS), (powers / powers.sum(1), KEEPDIM)]
        wrong += [(powers / powers.sum(), NO_AXIS)]
        wrong += [(powers, "The powers are not divided by their sum.")]
    return wrong


def softmax(trial: Trial) -> None:
    logits = tensor(SQUARE)
    mistakes = [
        (logits / logits.sum(1, keepdim=True), "The logits are normalised without exp."),
        (logits.log_softmax(1), "These are the logs of the probabilities."),
    ]
    expect(trial.call(logits=logits), logits.softmax(1), mistakes + _wrong_probabilities(logits))
    for rows, mistake in (*CASES, (SURE, NOT_MAXIMUM)):
        logits = tensor(rows)
        with crash_means(mistake):
            expect(trial.call(logits=logits), logits.softmax(1), otherwise=mistake)


def cross_entropy(trial: Trial) -> None:
    logits, y, rows = tensor(SQUARE), tensor([2, 1, 0]), torch.arange(3)
    losses = functional.cross_entropy(logits, y, reduction="none")
    loss, every_pair = losses.mean(), -logits.log_softmax(1)[:, y]
    mistakes = [
        (losses.sum(), SUM),
        (losses, "This is each sample's loss. Return their mean."),
        (-loss, "The minus sign is missing: the loss is −log p."),
        (loss / 3, "It is divided once too often: take the mean over the samples only."),
        (loss / tensor(2.0).log(), "The log is to base 2. Use the natural log."),
        (loss / tensor(10.0).log(), "The log is to base 10. Use the natural log."),
        (every_pair.mean(), f"{BROADCAST} Pick one value from each row, with [range(n), y]."),
        (-logits[rows, y].mean(), "The logits are taken for log-probabilities. Apply log-softmax."),
        (-(-losses).exp().mean(), "The log is missing: the loss is −log p."),
        (-logits.log_softmax(1).amax(1).mean(), "It scores the predicted class, and ignores y."),
        *((-p[rows, y].log().mean(), words) for p, words in _wrong_probabilities(logits)),
    ]
    answer = trial.call(logits=logits, y=y)
    not_finite = "The log of zero, or of a negative number. The input is logits, not probabilities."
    expect(answer, loss, mistakes, "" if numbers(answer).isfinite().all() else not_finite)

    for values, mistake in ((SQUARE, CLASSES_FROM_Y), *CASES):
        logits, y = tensor(values), tensor([1, 0, 0][: len(values)])
        with crash_means(mistake):
            answer = trial.call(logits=logits, y=y)
        expect(answer, functional.cross_entropy(logits, y), otherwise=mistake)

    # Sure and right, then sure and wrong. Only in the second can the log of zero make the loss ∞.
    for label, known in ((2, [(torch.inf, NOT_MAXIMUM)]), (0, [])):
        logits, y = tensor(SURE), tensor([label, 0])
        with crash_means(LOG_OF_ZERO):
            answer = trial.call(logits=logits, y=y)
        expect(answer, functional.cross_entropy(logits, y), known, LOG_OF_ZERO)


def accuracy(trial: Trial) -> None:
    logits = tensor([[2.0, 1, 0, 0], [3, 4, 0, 1], [0, 5, 6, 2], [-3, -1, -4, -2]])
    y, predicted = tensor([0, 1, 2, 2]), logits.argmax(1)
    with_other_labels = numbers(trial.call(logits=logits, y=tensor([3, 3, 3, 1])))
    answer, every_pair = trial.call(logits=logits, y=y), (predicted[:, None] == y).double()
    mistakes = [
        (0, "No axis is given to argmax, or max is used in its place. Use argmax(dim=1)."),
        (with_other_labels, "The labels are ignored: other labels give the same answer."),
        (3, SUM),
        (predicted == y, "This says which samples are right. Return the share that are."),
        (75, "This is a percentage. Return a share, from 0 to 1."),
        ((logits.argmax(0) == y).double().mean(), WRONG_AXIS),
        (every_pair.mean(), BROADCAST),
        (every_pair.sum() / 4, BROADCAST),
    ]
    expect(answer, 0.75, mistakes)
    for rows, labels, share in ((WIDE, [0, 2], 1.0), (WIDE, [3, 2], 0.5), (WIDE[:1], [1], 0.0)):
        by_classes = share * len(rows) / len(rows[0]), "It is divided by the number of classes."
        expect(trial.call(logits=tensor(rows), y=tensor(labels)), share, [by_classes])
