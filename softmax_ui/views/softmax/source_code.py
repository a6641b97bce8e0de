"""Step 5: from_scratch.py beside the torch engine, read from their real source."""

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
from softmax_core.settings import TrainConfig
from softmax_core.training.plan import resolve
from softmax_ui.state import session
from softmax_ui.widgets import browser, markup

Values = dict[str, np.ndarray]
MIDDLE = 14 * 28 + 13  # of an image: its first pixels are a black border, and would all read 0


class Part(NamedTuple):
    title: str
    words: str
    numpy: list[Any]  # the functions to show
    torch: list[Any]
    values: tuple[str, ...] = ()  # those of the batch that they compute


def _parts() -> list[Part]:
    from softmax_core.engines.torch import TorchEngine, loss_of, make_optimizer, train_step
    from softmax_core.model import LinearModel, initial_weight

    return [
        Part(
            "The model",
            "Each 28×28 image becomes one row of 784 numbers, which `nn.Flatten` does in PyTorch. "
            "`nn.Linear` holds $W$ and $b$. The weights start small and random and the biases at "
            "zero, so every logit starts near 0.",
            [scratch.linear],
            [LinearModel, initial_weight],
            ("x", "w", "b", "logits"),
        ),
        Part(
            "Softmax and the loss",
            "Both take the loss from the logits, not from the probabilities, so that they can use "
            "the stable softmax of step 3. Ten equally likely classes would cost ln 10 = 2.303.",
            [scratch.softmax, scratch.log_softmax, scratch.sample_losses, scratch.cross_entropy],
            [loss_of],
            ("p", "y", "loss"),
        ),
        Part(
            "The gradient",
            r"By hand it is step 2's $(p - y)\,x^\top$, averaged over the batch. `backward` works "
            "out the same, and `zero_grad` first clears the last batch's, or it would be added to.",
            [scratch.logit_gradient, scratch.gradient],
            [train_step],
            ("w gradient", "b gradient"),
        ),
        Part(
            "The update",
            "Each parameter moves against its gradient, scaled by the learning rate. In PyTorch "
            "that is `optimizer.step()`, on a `torch.optim.SGD`.",
            [scratch.sgd_step],
            [make_optimizer],
            ("new w", "new b"),
        ),
        Part(
            "The loop",
            "Shuffle, cut into batches, take a step on each, and repeat for every epoch. The torch "
            "engine is handed its rows already shuffled.",
            [scratch.fit],
            [TorchEngine.apply],
        ),
    ]


@cache
def one_batch(dataset: Dataset) -> tuple[Values, Values]:
    """Every value of one SGD step from the same start: by from_scratch.py, and by PyTorch."""
    import torch

    from softmax_core.engines.torch import make_optimizer, train_step
    from softmax_core.model import linear_layer

    config = resolve(TrainConfig(), dataset)
    images, y = (
        dataset.train.inputs[: config.batch_size],
        dataset.train.targets[: config.batch_size],
    )
    x, y = images.reshape(len(y), -1) / np.float32(255), y.astype(np.int64)
    shape = len(dataset.classes), x.shape[1]
    w = np.random.default_rng(0).normal(0, 0.01, shape).astype(np.float32)
    b = np.zeros(len(w), np.float32)
    given = {"x": x, "y": y, "w": w, "b": b}
    names = ("logits", "p", "loss", "w gradient", "b gradient", "new w", "new b")

    logits = scratch.linear(w, b, x)
    by_hand = [logits, scratch.softmax(logits), np.array(scratch.cross_entropy(logits, y))]
    by_hand += [*scratch.gradient(w, b, x, y), *scratch.sgd_step(w, b, x, y, config.lr)]

    layer = linear_layer(w, b)
    loss, outputs = train_step(
        layer, make_optimizer(layer, config), torch.tensor(x), torch.tensor(y)
    )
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
        "The whole method twice, from the real source: `from_scratch.py` in NumPy, and the "
        "**torch** engine that you can choose under Advanced on the Train page. Both take one step "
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
