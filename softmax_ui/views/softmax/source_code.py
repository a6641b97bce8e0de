"""Step 5: from_scratch.py beside the PyTorch version, read from their real source."""

import inspect
import textwrap
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import streamlit as st
from markupsafe import Markup

from softmax_core import from_scratch as scratch
from softmax_core.data.builtin.mnist import SAMPLE
from softmax_core.data.dataset import Dataset
from softmax_ui.state import session
from softmax_ui.widgets import browser, markup

Values = dict[str, np.ndarray]
LR, BATCH_SIZE = 0.1, 256  # the defaults of both versions' fit
MIDDLE = 14 * 28 + 13  # of an image: its first pixels are a black border, and would all read 0


class Part(NamedTuple):
    title: str
    words: str
    numpy: list[Any]  # the functions to show
    torch: list[Any]
    values: tuple[str, ...] = ()  # those of the batch that they compute


def _parts() -> list[Part]:
    from softmax_core.engines.torch import loss_of, train_step
    from softmax_core.with_pytorch import fit, make_model

    return [
        Part(
            "The model",
            "Each 28×28 image becomes one row of 784 numbers. `nn.Linear` holds $W$ and $b$, and "
            "computes the same product. The weights start small and random and the biases at "
            "zero, so every logit starts near 0.",
            [scratch.linear],
            [make_model],
            ("x", "w", "b", "logits"),
        ),
        Part(
            "Softmax and the loss",
            "Both take the loss from the logits, not from the probabilities, so that they can use "
            "the stable softmax of step 3. Ten equally likely classes would cost ln 10 = 2.303. "
            "A layer with a single output predicts a number, and takes squared error instead.",
            [scratch.softmax, scratch.log_softmax, scratch.sample_losses, scratch.cross_entropy],
            [loss_of],
            ("p", "y", "loss"),
        ),
        Part(
            "The gradient and the update",
            r"By hand the gradient is step 2's $(p - y)\,x^\top$, averaged over the batch. "
            "`backward` works out the same, and `zero_grad` first clears the last batch's, or it "
            "would be added to. Then `step` moves each parameter against its gradient.",
            [scratch.logit_gradient, scratch.gradient, scratch.sgd_step],
            [train_step],
            ("w gradient", "b gradient", "new w", "new b"),
        ),
        Part(
            "The loop",
            "Shuffle, cut into batches, take a step on each, and repeat for every epoch.",
            [scratch.fit],
            [fit],
        ),
    ]


@cache
def one_batch(dataset: Dataset) -> tuple[Values, Values]:
    """Every value of one SGD step from the same start: by from_scratch.py, and by PyTorch."""
    import torch

    from softmax_core.engines.torch import train_step
    from softmax_core.with_pytorch import make_model

    images, y = dataset.train.inputs[:BATCH_SIZE], dataset.train.targets[:BATCH_SIZE]
    x = images.reshape(len(y), -1) / np.float32(255)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        layer = make_model(x.shape[1], len(dataset.classes))
    w, b = (each.numpy(force=True).copy() for each in layer.parameters())
    given = {"x": x, "y": y, "w": w, "b": b}
    names = ("logits", "p", "loss", "w gradient", "b gradient", "new w", "new b")

    logits = scratch.linear(w, b, x)
    by_hand = [logits, scratch.softmax(logits), np.array(scratch.cross_entropy(logits, y))]
    by_hand += [*scratch.gradient(w, b, x, y), *scratch.sgd_step(w, b, x, y, LR)]

    optimizer = torch.optim.SGD(layer.parameters(), LR)
    loss, outputs = train_step(layer, optimizer, torch.tensor(x), torch.tensor(y))
    tensors: list = [outputs, outputs.softmax(dim=1), loss, layer.weight.grad, layer.bias.grad]
    by_torch = [each.numpy(force=True) for each in (*tensors, layer.weight, layer.bias)]
    first, second = (given | dict(zip(names, each, strict=True)) for each in (by_hand, by_torch))
    return first, second


def show() -> None:
    dataset = session.find_dataset(SAMPLE)
    assert dataset
    by_hand, by_torch = one_batch(dataset)
    gap = max(np.abs(by_hand[name] - by_torch[name]).max() for name in by_hand)
    st.markdown(
        "The whole method twice, from the real source: `from_scratch.py` in NumPy, and "
        "`with_pytorch.py`, whose step is that of the app's **torch** engine. Both take one step "
        f"on the same {len(by_hand['y'])} Fashion-MNIST images, and their results differ by "
        f"{gap:.1e} at most. To write it yourself and have it checked, run `softmax-lab notebook`."
    )
    for n, part in enumerate(_parts()):
        st.subheader(part.title, anchor=False)
        st.markdown(part.words)
        sides = {"From scratch": part.numpy, "With PyTorch": part.torch}
        for place, (side, functions) in zip(st.columns(2), sides.items(), strict=True):
            place.caption(side)
            code = (textwrap.dedent(inspect.getsource(each)) for each in functions)
            place.code("\n".join(code), language="python", wrap_lines=True)
        if part.values:
            browser.view(f"values-{n}", _values(part.values, by_hand, by_torch))


def _values(names: tuple[str, ...], by_hand: Values, by_torch: Values) -> Markup:
    """Each array's shape, and three of its numbers."""
    rows = []
    for name in names:
        shape = by_hand[name].shape
        start = MIDDLE if shape[-1:] == (784,) else 0
        place = f" [{'0, ' * (len(shape) - 1)}{start}:{start + 3}]" if shape else ""
        samples = (each[name].ravel()[start : start + 3].tolist() for each in (by_hand, by_torch))
        numbers = (", ".join(f"{round(value, 4):zg}" for value in each) for each in samples)
        rows.append((name + place, str(shape), *numbers))
    headings = ("In this batch", "Shape", "From scratch", "With PyTorch")
    return markup.table(dict(zip(headings, zip(*rows, strict=True), strict=True)))
