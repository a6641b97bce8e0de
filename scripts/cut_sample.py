"""Cut the shipped sample from the full Fashion-MNIST: `python -m scripts.cut_sample`."""

import gzip
from pathlib import Path

import numpy as np

from softmax_core.data.builtin.idx import format_idx
from softmax_core.data.builtin.mnist import FULL, SAMPLE_FOLDER
from softmax_core.loading import load_dataset


def cut_sample(folder: Path) -> None:
    """The first images of each class, in their original order."""
    full = load_dataset(FULL)
    for prefix, split, per_class in [("train", full.train, 800), ("t10k", full.test, 200)]:
        firsts = [np.flatnonzero(split.targets == k)[:per_class] for k in range(len(full.classes))]
        rows = np.sort(np.concatenate(firsts))
        parts = {"images-idx3": split.inputs[rows, 0], "labels-idx1": split.targets[rows]}
        for part, array in parts.items():
            packed = gzip.compress(format_idx(array), mtime=0)
            (folder / f"{prefix}-{part}-ubyte.gz").write_bytes(packed)


if __name__ == "__main__":
    cut_sample(SAMPLE_FOLDER)
