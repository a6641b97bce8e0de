"""Feeds one reader spoiled inputs under a memory cap: `python -m tests.fuzzing READER [ROUNDS]`.

Anything other than a result or a LabError ends it with a traceback.
"""

import copy
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from softmax_core import LabError, TrainConfig, load_model
from softmax_core.data.builtin.idx import format_idx, parse_idx
from softmax_core.data.builtin.synthetic import TRUTH_SETTINGS, Truth
from softmax_core.data.user_data import Source, from_images
from softmax_core.export.script import has_script, training_script
from softmax_core.export.spreadsheets import history_csv
from softmax_core.limits import DEFAULT_LIMITS
from softmax_core.prediction import predict
from softmax_core.progress import finish
from softmax_core.settings import SETTINGS, TEST_FRACTION, Setting
from softmax_core.storage.container import pack, unpack
from softmax_core.storage.foreign_dataset import read_foreign_dataset
from softmax_core.storage.model_file import read_model
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore
from softmax_core.training.plan import resolve
from tests.support import STORED, shade_pictures, zipped

SPARE_BYTES = 1_000_000_000
ODD_VALUES = [None, True, -1, 0, 0.5, 2**63, 10**400, 1e308, "", "\udc80", "patches", [], {}, [[]]]
ODD_TEXTS = [*"09-+.e_ ,=&%\0\udc80\u0663", "nan", "inf", "true", "sgd", "1e999", "9" * 5000]

rng = random.Random(0)


def spoiled(content):
    """With a few bytes changed, added or cut. Runs of 0xff make sizes huge."""
    content = bytearray(content)
    for _ in range(rng.randint(0, 3)):
        at = rng.randrange(rng.choice([16, len(content) + 1]))
        patch = rng.choice([rng.randbytes(1), b"\0" * 2, b"\xff" * 4, b"\xff\xff\xff\x7f"])
        content[at : at + rng.choice([len(patch)] * 8 + [0, len(content)])] = patch
    return bytes(content)


def spoiled_json(value):
    """With one part, at any depth, replaced or left out."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.1:
        return rng.choice(ODD_VALUES)
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = spoiled_json(value[key])
    return value


def spoiled_array(array):
    other = [array.T, array[:0], array[1:], array[None], array.sum(), array * np.nan]
    other += [array.astype(kind) for kind in (np.float16, np.float64, np.int8, bool)]
    return np.asarray(rng.choice([*other, np.full_like(array, 3e38)]))


def idx():
    parse_idx(spoiled(format_idx(np.zeros(rng.choice([(5,), (2, 3, 3)])))))


def model_bytes():
    read_model(spoiled((STORED / "table.safetensors").read_bytes()), "m")


def model_contents():
    """The checksum is right, so only the checks of the contents stand in the way."""
    model, file = rng.choice([("images", "boot.png"), ("table", "fruit.csv")])
    record, arrays = unpack("model", (STORED / f"{model}.safetensors").read_bytes(), "m")
    if rng.random() < 0.8:
        record = spoiled_json(record)
    else:
        key = rng.choice(sorted(arrays))
        arrays[rng.choice([key, key, key.replace("linear", "snapshots")])] = spoiled_array(
            arrays[key]
        )
    run = read_model(pack("model", record, arrays), "m")
    # What opens must then work.
    history_csv(run)
    if has_script(run):
        compile(training_script(run), "script", "exec")
    with tempfile.TemporaryDirectory() as folder:
        RunStore(Path(folder)).save(run)
    json.dumps(predict(run, STORED / file), allow_nan=False)


def dataset_contents():
    record, arrays = unpack("dataset", rng.choice(DATASETS).read_bytes(), "d")
    if rng.random() < 0.6:
        record = spoiled_json(record)
    else:
        key = rng.choice(sorted(arrays))
        as_bytes = np.frombuffer(spoiled(arrays[key].tobytes()), np.uint8)
        arrays[key] = rng.choice([spoiled_array(arrays[key]), as_bytes])
    dataset = read_foreign_dataset(pack("dataset", record, arrays), "d", DEFAULT_LIMITS)
    # What opens must then work.
    with tempfile.TemporaryDirectory() as folder:
        UploadStore(Path(folder)).save(dataset)
        UploadStore(Path(folder)).load(dataset.name)
    resolve(TrainConfig(), dataset)


DATASETS = sorted(STORED.glob("**/own-*.safetensors"))
ARCHIVE = zipped(shade_pictures(each=2))


def archives():
    finish(from_images(Source("a.zip", spoiled(ARCHIVE)), 0.2))


def url_settings():
    text = "".join(rng.choices(ODD_TEXTS, k=rng.randint(0, 3)))
    name = rng.choice([*SETTINGS, *TRUTH_SETTINGS, ""])
    if name in SETTINGS:
        TrainConfig(**{name: SETTINGS[name].parse(text)})
    elif name:
        Truth.from_name(f"synthetic-regression?{name}={text}")
    else:
        rng.choice([TEST_FRACTION, Setting("Switch", False, ""), Setting("Page", 1, "")]).parse(
            text
        )


READERS = {
    f.__name__: f
    for f in (idx, model_bytes, model_contents, dataset_contents, archives, url_settings)
}


def fuzz(reader, rounds=1000):
    import resource  # which Windows lacks

    if reader is model_contents:  # torch and the kernel load before the cap is set
        run = load_model(STORED / "images.safetensors")
        predict(run, STORED / "boot.png")
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    outcomes = Counter()
    for _ in range(int(rounds)):
        try:
            reader()
            outcomes["read"] += 1
        except LabError:
            outcomes["refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    fuzz(READERS[sys.argv[1]], *sys.argv[2:])
