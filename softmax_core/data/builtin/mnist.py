"""Fashion-MNIST, its shipped sample, MNIST and KMNIST, as Datasets."""

import gzip
from pathlib import Path

import numpy as np

from softmax_core.data.builtin.fetch import fetch_files, find_files
from softmax_core.data.builtin.idx import parse_idx
from softmax_core.data.builtin.sources import FILE_NAMES, SOURCES
from softmax_core.data.dataset import Dataset, Split
from softmax_core.progress import Work

FULL, SAMPLE = "fashion-mnist", "fashion-mnist-sample"
SAMPLE_FOLDER = Path(__file__).with_name("sample")
TITLES = {
    FULL: SOURCES[FULL].title,
    SAMPLE: f"{SOURCES[FULL].title} sample",
    **{name: source.title for name, source in SOURCES.items()},
}


def find_builtin(name: str) -> Dataset | None:
    """The data set, if it can be had without the network."""
    if name == SAMPLE:
        packed = {file: (SAMPLE_FOLDER / f"{file}.gz").read_bytes() for file in FILE_NAMES}
        files = {file: gzip.decompress(content) for file, content in packed.items()}
    else:
        files = find_files(name)
    return _assemble(name, files) if len(files) == len(FILE_NAMES) else None


def fetch_builtin(name: str) -> Work[Dataset]:
    if name == SAMPLE and (sample := find_builtin(name)):
        return sample
    return _assemble(name, (yield from fetch_files(name)))


def _assemble(name: str, files: dict[str, bytes]) -> Dataset:
    def split(prefix: str) -> Split:
        images = parse_idx(files[f"{prefix}-images-idx3-ubyte"])  # (N, 28, 28)
        labels = parse_idx(files[f"{prefix}-labels-idx1-ubyte"])
        return Split(images[:, np.newaxis], labels.astype(np.int64))

    source = SOURCES[FULL if name == SAMPLE else name]
    splits = split("train"), split("t10k")
    return Dataset(name, *splits, source.classes, TITLES[name], preparation=source.preparation)
