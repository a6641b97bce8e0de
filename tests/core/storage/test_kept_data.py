import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from softmax_core import LabError, load_dataset
from softmax_core.data.user_data import Source, from_images
from softmax_core.progress import finish
from softmax_core.storage import container
from softmax_core.storage.uploads import UploadStore
from tests.support import ROOT, fruit_table, shade_pictures, zipped

ABOUT = ("name", "title", "classes", "columns", "target", "defaults", "notes", "warnings")


@pytest.fixture
def store(tmp_path):
    return UploadStore(tmp_path)


@pytest.fixture
def kept(store, fruit_csv):
    data = load_dataset(fruit_csv)
    store.save(data)
    return data, store.folder / f"{data.name}.safetensors"


def kept_and_reopened(store, data):
    store.save(data)
    loaded = store.load(data.name)
    assert loaded.fingerprint == data.fingerprint and loaded.preparation == data.preparation
    assert [getattr(loaded, field) for field in ABOUT] == [getattr(data, field) for field in ABOUT]
    return loaded


@pytest.mark.parametrize(("target", "fraction"), [("kind", 0.2), ("price", 0)])
def test_a_table_comes_back_with_its_rows_as_they_were_read(store, tmp_path, target, fraction):
    frame = fruit_table().assign(**{"=note *x*": [f"row {i}" for i in range(120)], "empty": None})
    frame.loc[3, ["grams", "colour"]] = None
    frame.to_csv(tmp_path / "t.csv", index=False)
    data = load_dataset(tmp_path / "t.csv", target=target, test_fraction=fraction)
    loaded = kept_and_reopened(store, data)
    assert loaded.encoder == data.encoder
    for theirs, ours in zip(loaded.splits, data.splits, strict=True):
        pd.testing.assert_frame_equal(theirs.originals, ours.originals)


@pytest.mark.parametrize("fraction", [0.2, 0])
def test_photos_come_back_with_their_names(store, fraction):
    data = finish(from_images(Source("shades.zip", zipped(shade_pictures())), fraction))
    loaded = kept_and_reopened(store, data)
    assert loaded.has_photos
    for theirs, ours in zip(loaded.splits, data.splits, strict=True):
        assert list(theirs.originals) == list(ours.originals)


def test_the_list_has_each_once_until_it_is_deleted(store, kept):
    data, path = kept
    store.save(data)
    assert store.entries() == [(data.name, "fruit.csv", "price", 0, 120, path.stat().st_size, 24)]
    store.delete(data.name)
    assert store.entries() == []
    with pytest.raises(LabError, match="Add its file again"):
        store.load(data.name)


def test_a_damaged_copy_is_listed_and_then_set_aside(store, kept):
    data, path = kept
    path.write_bytes(half := path.read_bytes()[:3000])
    assert "damaged" in store.entries()[0].title
    with pytest.raises(LabError, match="set aside"):
        store.load(data.name)
    assert [file.read_bytes() for file in store.folder.iterdir()] == [half] and not path.exists()


def test_adding_the_file_again_repairs_a_damaged_copy(store, kept):
    data, path = kept
    path.write_bytes(path.read_bytes()[:-1] + b"\xaa")
    kept_and_reopened(store, data)
    assert len(list(store.folder.glob("*.damaged-*"))) == 1


def test_a_damaged_copy_that_cannot_be_moved_is_still_a_plain_refusal(store, kept, monkeypatch):
    def read_only(*_):
        raise OSError(30, "Read-only file system")

    data, path = kept
    path.write_bytes(b"junk")
    monkeypatch.setattr(Path, "rename", read_only)
    with pytest.raises(LabError, match=r"damaged.*Read-only"):
        store.load(data.name)


def test_a_newer_copy_is_left_untouched(store, kept, monkeypatch):
    data, path = kept
    before = path.read_bytes()
    monkeypatch.setattr(container, "VERSION", 0)
    with pytest.raises(LabError, match="newer"):
        store.load(data.name)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["../runs", "own-0123456789ab/../../x", "own-0123456789ab\n", ""])
def test_a_name_cannot_lead_out_of_the_folder(store, name):
    for act in (store.load, store.delete):
        with pytest.raises(LabError, match="not the name"):
            act(name)


def test_a_table_of_categories_is_kept_as_its_rows_and_counted_as_its_inputs(store, tmp_path):
    codes = np.random.default_rng(0).integers(90, size=(2000, 10))
    frame = pd.DataFrame(codes).map("k{}x".format).add_prefix("c").assign(label=codes[:, 0] % 2)
    frame.to_csv(file := tmp_path / "t.csv", index=False)
    data, sizes = load_dataset(file), []
    store.save(data, check_room=sizes.append)
    assert sizes == [store.entries()[0].size] and sizes[0] < 2 * file.stat().st_size
    assert 1 < kept_and_reopened(store, data).nbytes / (2000 * len(data.columns) * 8) < 1.1


@pytest.mark.parametrize("has_unnamed_files", [True, False])
def test_a_kill_during_a_save_leaves_no_copy(store, fruit_csv, has_unnamed_files):
    script = f"""
import os, pathlib
from softmax_core import load_dataset
from softmax_core.storage.uploads import UploadStore
os.fsync = lambda _: os._exit(9)
if not {has_unnamed_files}:
    vars(os).pop("O_TMPFILE", None)
UploadStore(pathlib.Path({str(store.folder.parent)!r})).save(load_dataset({str(fruit_csv)!r}))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 9
    assert store.entries() == [] and not list(store.folder.iterdir())
