"""The data loader: every sample once, with its own label, in a new order each epoch."""

from itertools import islice

import torch

from softmax_core.exercises.trial import Trial, WrongAnswerError, pair, same, unreadable


def batches(trial: Trial) -> None:
    for n, batch_size in ((10, 4), (6, 3), (3, 5)):
        _epoch(trial, n, batch_size)

    # With this many samples, a fair shuffle as good as never looks like one of these mistakes.
    first, second = _epoch(trial, 24, 6), _epoch(trial, 24, 6)
    in_order = [list(range(start, start + 6)) for start in range(0, 24, 6)]
    if first == in_order:
        mistake = "The samples are not shuffled. Draw an order with torch.randperm(len(x))."
    elif sorted(map(sorted, first)) == in_order:
        mistake = "Neighbours always share a batch. Shuffle all the samples, then cut batches."
    elif first == second:
        mistake = "Every epoch has the same order. Set the seed once, outside the function."
    else:
        return
    raise WrongAnswerError(mistake, "a new random order on each call", first, "rows")


def _epoch(trial: Trial, n: int, batch_size: int) -> list[list[int]]:
    """The row numbers in each batch. Row i is [i, i + 0.5], and its label is i."""
    y = torch.arange(n)
    x = torch.stack([y + 0.0, y + 0.5], dim=1)
    answer = trial.call(x=x, y=y, batch_size=batch_size)
    if isinstance(answer, tuple) and answer and isinstance(answer[0], torch.Tensor):
        mistake = "It returns one batch. Use `yield` in place of `return`, to give them all."
        raise WrongAnswerError(mistake, "an (x, y) pair for each batch", "one pair")
    if not hasattr(answer, "__iter__"):
        raise unreadable(answer, "an (x, y) pair for each batch")

    rows = []
    for batch in islice(answer, 2 * n):  # it may never end
        inputs, labels = pair(batch, "x and y, for each batch")
        if inputs.shape[1:] != (2,) or labels.shape != inputs.shape[:1]:
            shapes = f"x {tuple(inputs.shape)} and y {tuple(labels.shape)}"
            mistake = "A batch should hold whole rows of x, then one label for each."
            raise WrongAnswerError(mistake, "x (rows, 2) and y (rows,)", shapes, "shapes")
        if not same(labels, inputs[:, 0]):
            mistake = "Samples have lost their labels. Index x and y with the same order."
            raise WrongAnswerError(mistake, inputs[:, 0].long(), labels.long(), "labels")
        rows.append(labels.long().tolist())

    sizes, seen = [len(batch) for batch in rows], [row for batch in rows for row in batch]
    expected = [len(batch) for batch in y.split(batch_size)]
    if sorted(sizes) != sorted(expected):
        if sizes == [batch_size] * (n // batch_size):
            mistake = "The short last batch is dropped, so some samples are never trained on."
        elif 0 in sizes:
            mistake = "A batch is empty. Count from 0 to len(x) in steps of batch_size."
        elif len(seen) > n:
            mistake = "It goes on past one epoch. Stop when each sample has been given once."
        else:
            mistake = "Every batch but one should hold exactly batch_size samples."
        raise WrongAnswerError(mistake, expected, sizes, "batch sizes")
    if sorted(seen) != y.tolist():
        mistake = "Some samples repeat and others are left out. Use one permutation per epoch."
        raise WrongAnswerError(mistake, "each row once", rows, "rows")
    return rows
