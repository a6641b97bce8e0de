"""Many runs and data sets as one zip. Its parts are the containers that the stores hold."""

from collections.abc import Callable, Iterable
from functools import cache, partial
from io import BytesIO
from typing import NamedTuple
from zipfile import ZipFile

import msgspec

from softmax_core.data.archives import File, list_files
from softmax_core.data.dataset import Dataset
from softmax_core.errors import LabError
from softmax_core.features.feature_map import FeatureMap
from softmax_core.limits import Limits
from softmax_core.messages import quoted
from softmax_core.storage import model_file
from softmax_core.storage.container import damage_reported, header_size, pack, require, unpack
from softmax_core.storage.foreign_dataset import read_foreign_dataset
from softmax_core.training.run import Run

INDEX = "softmax-lab-index.safetensors"
# A few kilobytes of zip can stand for any amount of these, and they are costly to open.
MAX_DATASETS = 500
MAX_HEADER_BYTES = 5_000_000  # JSON takes thirty times its size once parsed


class _Listed(msgspec.Struct):
    name: str
    file: str
    features: str = ""  # the file of a run's feature map, which other runs may share


class _Index(msgspec.Struct):
    datasets: list[_Listed]
    runs: list[_Listed]


class Item(NamedTuple):
    name: str
    read: Callable[[], Run | Dataset]  # one at a time, as all together may not fit in memory


def work_bytes(
    datasets: Iterable[tuple[str, bytes]], runs: Iterable[tuple[str, Run]], summary: bytes
) -> bytes:
    """Each data set and run comes with its name. `summary` is a CSV for people to read."""
    content, index = BytesIO(), _Index([], [])
    with ZipFile(content, "w") as archive:
        for number, (name, stored) in enumerate(datasets, 1):
            index.datasets.append(listed := _Listed(name, f"data-{number}.safetensors"))
            archive.writestr(listed.file, stored)
        for name, run in runs:
            index.runs.append(listed := _Listed(name, f"run-{run.id}.safetensors"))
            archive.writestr(listed.file, model_file.stored_bytes(run))
            if run.features:
                listed.features = f"features-{run.features.id[:12]}.safetensors"
                if listed.features not in archive.namelist():
                    archive.writestr(listed.features, model_file.features_bytes(run.features))
        archive.writestr(INDEX, pack("work", msgspec.to_builtins(index), {}))
        archive.writestr("runs.csv", summary)
    return content.getvalue()


def is_work(content: bytes) -> bool:
    """A zip ends with a list of its files' names."""
    return content.startswith(b"PK\x03\x04") and content.rfind(INDEX.encode()) > 0


def read_work(content: bytes, name: str, limits: Limits) -> list[Item]:
    """The data sets, and then the runs. Nothing in the file is trusted."""
    files = _beside_index(list_files(content, name), name)
    if sum(file.size for file in files.values()) > limits.table_bytes:
        raise LabError(f"{name} is over the limit of {limits.table_bytes / 1e6:,.0f} MB unpacked.")

    def part(file: str) -> bytes:
        if file not in files:
            raise LabError(f"{quoted(file)} is missing from {name}. Download the work again.")
        if header_size(stored := files[file].read()) > MAX_HEADER_BYTES:
            raise LabError(f"{quoted(file)} is damaged, or too large. Download the work again.")
        return stored

    with damage_reported(name):
        index = msgspec.convert(unpack("work", part(INDEX), name)[0], _Index)
        parts = [listed.file for listed in (*index.datasets, *index.runs)]
        require(len(set(parts)) == len(parts))
    if len(index.datasets) > MAX_DATASETS:
        raise LabError(
            f"{name} is over the limit of {MAX_DATASETS} data sets. Delete some, and download "
            "the work again."
        )

    @cache
    def features(file: str) -> FeatureMap:
        return model_file.read_features(part(file), quoted(file))

    def dataset(listed: _Listed) -> Dataset:
        return read_foreign_dataset(part(listed.file), quoted(listed.name), limits)

    def run(listed: _Listed) -> Run:
        label, feature_map = quoted(listed.name), listed.features and features(listed.features)
        found = model_file.read_model(part(listed.file), label, feature_map or None)
        with damage_reported(label):
            model_file.check_features(found)
        return found

    datasets = [Item(listed.name, partial(dataset, listed)) for listed in index.datasets]
    return datasets + [Item(listed.name, partial(run, listed)) for listed in index.runs]


def _beside_index(files: list[File], name: str) -> dict[str, File]:
    """In any folder, as some browsers unpack a zip, and its folder is then zipped again."""
    folders = [file.path[:-1] for file in files if file.path[-1] == INDEX]
    if not folders:
        raise LabError(
            f"{name} holds no Softmax Lab work. Use a zip as “Download all” gave it, one at a time."
        )
    if len(folders) > 1:
        raise LabError(f"{name} holds {len(folders):,} folders of work. Zip each one by itself.")
    return {file.path[-1]: file for file in files if file.path[:-1] == folders[0]}
