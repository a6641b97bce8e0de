"""What several test files share."""

import io
import os
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from softmax_core import Dataset, Split

ROOT = Path(__file__).parents[1]
STORED = ROOT / "tests" / "stored"
SGD = {"optimizer": "sgd"}


def need(present, what):
    """Skip without it, except in CI on Linux, where it is installed and its absence is a fault."""
    if not present:
        is_installed = os.environ.get("CI") and sys.platform == "linux"
        (pytest.fail if is_installed else pytest.skip)(f"needs {what}")


def random_data(n=60, features=5, classes=3, pixels=False, seed=0, n_test=20):
    """Data that a linear model can partly learn. No classes means regression."""
    rng = np.random.default_rng(seed)
    shape = (n + n_test, features)
    x = rng.integers(0, 256, shape, dtype=np.uint8) if pixels else rng.normal(size=shape)
    scores = (x / 255 - 0.5 if pixels else x) @ rng.normal(size=(features, classes or 1))
    scores = scores / features**0.5 + rng.normal(0, 0.3, scores.shape)
    y = scores.argmax(axis=1) if classes else scores[:, 0]
    names = tuple(f"class {k}" for k in range(classes))
    return Dataset("random", Split(x[:n], y[:n]), Split(x[n:], y[n:]), names, defaults=SGD)


def same_run(one, other):
    return (
        one.epochs == other.epochs
        and np.array_equal(one.weight, other.weight)
        and np.array_equal(one.bias, other.bias)
    )


def few_images(dataset, n=100):
    """The first images of each split, as a data set with a cache of its own."""
    train, test = (Split(split.inputs[:n], split.targets[:n]) for split in dataset.splits)
    return replace(dataset, train=train, test=test)


def fruit_table(n=120):
    """`kind` goes with the colour and the weight, and `price` is exactly linear in them."""
    rng = np.random.default_rng(0)
    grams, colour = rng.normal(150, 30, n).round(1), rng.choice(["green", "red", "yellow"], n)
    kind = np.where(colour == "yellow", "lemon", np.where(grams > 150, "apple", "plum"))
    price = 0.02 * grams + 0.5 * (colour == "red") + 1
    return pd.DataFrame({"grams": grams, "colour": colour, "kind": kind, "price": price})


def png(pixels):
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, "PNG")
    return content.getvalue()


def shade_pictures(each=10):
    """Paths and contents of pictures that are bright on their left or on their right."""
    rng, files = np.random.default_rng(0), {}
    for side, half in (("left", np.s_[:, :6]), ("right ü", np.s_[:, 6:])):
        for i in range(each):
            pixels = rng.integers(0, 80, (9, 12, 3), np.uint8)
            pixels[half] += 150
            files[f"{side}/{i}.png"] = png(pixels)
    return files


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return content.getvalue()
