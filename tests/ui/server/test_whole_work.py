"""All of a visitor's work, taken out as one file and opened in another workspace."""

import io
import shutil
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from softmax_core import LabError, TrainConfig, load_dataset, load_model, train
from softmax_core.data.user_data import Source, from_images
from softmax_core.limits import Limits
from softmax_core.progress import finish
from softmax_core.storage.container import pack, unpack
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore
from softmax_core.storage.work_file import INDEX
from softmax_ui.server.disk import Disk
from softmax_ui.server.run_history import MAX_RECENT
from softmax_ui.server.whole_work import bring_in, take_out
from softmax_ui.server.workspace import Workspace
from tests.support import STORED, png, random_data, same_run, shade_pictures, zipped


@pytest.fixture
def work(space, fruit_csv):
    """A table with a saved and a recent run, and pictures with two runs on one feature map."""
    table = load_dataset(fruit_csv, target="kind")
    pictures = finish(from_images(Source("shades.zip", zipped(shade_pictures())), 0.2))
    for data in (table, pictures):
        space.add_dataset(data)
    space.runs.add(train(table, TrainConfig(epochs=3)), keep=True, name="=My best")
    space.runs.add(train(table, TrainConfig(epochs=2)))
    for epochs in (1, 2):
        space.runs.add(train(pictures, TrainConfig(epochs=epochs, features="patches")), keep=True)
    return take_out(space)


def opened(workspace, content, prefix=""):
    return finish(bring_in(workspace, content, "work.zip", prefix))


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edited(content, file, kind, edit):
    """With a right checksum, so that only the checks of the contents stand in the way."""
    files = parts(content)
    record, arrays = unpack(kind, files[file], file)
    edit(record, arrays)
    return zipped(files | {file: pack(kind, record, arrays)})


def test_everything_arrives_whole_and_once(work, space, other_space, tmp_path):
    assert [opened(other_space, work) for _ in range(2)] == [(4, 2, {})] * 2
    store, uploads = RunStore(tmp_path / "other"), UploadStore(tmp_path / "other")
    assert [e[:2] for e in store.entries()] == [e[:2] for e in space.runs.entries()]
    for entry in store.entries():
        theirs, ours = store.load(entry.id), space.runs.find(entry.id)
        assert same_run(theirs, ours) and len(theirs.snapshots) > 1
        assert (theirs.features and theirs.features.id) == (ours.features and ours.features.id)
        assert uploads.load(theirs.data).fingerprint == ours.fingerprint
    assert sum(name.startswith("features") for name in parts(work)) == 1


def test_a_teacher_can_read_it_without_the_app(work, space, tmp_path):
    table = pd.read_csv(io.BytesIO(parts(work)["runs.csv"]), dtype={"id": str})
    first = space.runs.find(table["id"][0])
    assert table["name"][0] == "'=My best" and list(table["saved"]) == [True, False, True, True]
    assert table["test accuracy"][0] == pytest.approx(first.test["accuracy"])
    (model := tmp_path / "model").write_bytes(parts(work)[f"run-{first.id}.safetensors"])
    assert same_run(load_model(model), first)


def test_it_takes_nothing_from_the_work_that_is_there(work, space, other_space):
    run = train(random_data(), TrainConfig(epochs=1))
    for steps in range(MAX_RECENT):
        other_space.runs.add(replace(run, steps=steps, total_steps=MAX_RECENT))
    other_space.runs.add(space.runs.find(space.runs.entries()[0].id), keep=True, name="Mine")
    opened(other_space, work, "ada: ")
    assert other_space.runs.count() == MAX_RECENT + 4
    assert (other_space.runs.count("ada:"), other_space.runs.count("Mine")) == (3, 1)


def test_what_the_first_release_stored_travels_too(resources, other_space, tmp_path):
    old = Workspace(resources, shutil.copytree(STORED, tmp_path / "old"))
    counts = old.runs.count(), len(old.uploads())
    assert min(counts) > 0 and opened(other_space, take_out(old)) == (*counts, {})


def test_work_that_a_full_disk_refused_is_in_the_file(resources, other_space, fruit_csv, tmp_path):
    full = Workspace(resources, tmp_path / "full", disk=Disk(tmp_path, 1, 1))
    full.add_dataset(data := load_dataset(fruit_csv))
    full.runs.add(run := train(data), keep=True)
    content = take_out(full)
    assert full.save_error(run.id) and opened(other_space, content) == (1, 1, {})
    with pytest.raises(LabError, match=r"Only 0 of the 2 .* fitted"):
        opened(full, content)


def test_a_folder_that_was_unpacked_and_zipped_again_opens(work, other_space):
    files = {f"my work/{name}": content for name, content in parts(work).items()}
    assert opened(other_space, zipped(files | {"__MACOSX/._runs.csv": b"x"})) == (4, 2, {})


def test_a_damaged_or_missing_part_is_named_and_the_rest_opens(work, space, other_space):
    files, lost = parts(work), space.runs.entries()[0]
    del files[f"run-{lost.id}.safetensors"]
    files["data-1.safetensors"] = files["data-1.safetensors"][:-9]
    runs, datasets, left_out = opened(other_space, zipped(files))
    assert (runs, datasets) == (3, 1) and "missing" in left_out[lost.name]
    assert "damaged" in left_out["fruit.csv"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda work: work[:-99], "damaged"),
        (lambda work: zipped(shade_pictures()), "no Softmax Lab work"),
        (lambda work: zipped(parts(work) | {"x": bytes(3_000_000)}), "limit of 2 MB"),
        (lambda w: edited(w, INDEX, "work", lambda r, _: r["runs"].extend(r["runs"])), "damaged"),
    ],
)
def test_a_file_that_is_not_whole_work_is_refused(work, other_space, spoil, message):
    other_space.limits = Limits(table_bytes=2_000_000)
    with pytest.raises(LabError, match=message):
        opened(other_space, spoil(work))
    assert not other_space.runs.count() and not other_space.uploads()


@pytest.mark.parametrize(
    ("limit", "title"),
    [({"cells": 500}, "fruit.csv"), ({"features": 3}, "fruit.csv"), ({"images": 19}, "shades.zip")],
)
def test_data_sets_get_the_limits_of_an_upload(work, other_space, limit, title):
    other_space.limits = Limits(**limit)
    left_out = opened(other_space, work).left_out
    assert list(left_out) == [title] and "over the limit" in left_out[title]


def large_photo(record, arrays):
    photo = png(np.zeros((300, 300, 3), np.uint8))
    ends = np.cumsum([1, len(photo)] * len(arrays["test.targets"]))
    content = np.frombuffer((b"a" + photo) * len(arrays["test.targets"]), np.uint8)
    arrays.update({"test.photos": content, "test.photo_ends": ends})


@pytest.mark.parametrize(
    ("file", "edit"),
    [
        (1, lambda record, _: record.update(name="../../runs")),
        (1, lambda record, _: record.update(name="fashion-mnist")),
        (1, lambda record, _: record.update(defaults={"lr": -1})),
        (1, lambda record, _: record.update(columns=["one"])),
        (1, lambda _, arrays: arrays.update({"test.rows": arrays["train.rows"]})),
        (1, lambda _, arrays: arrays.update({"test.rows": arrays["test.rows"][9:]})),
        (2, lambda _, arrays: arrays.update({"test.targets": arrays["test.targets"] + 7})),
        (2, large_photo),
    ],
)
def test_a_data_set_that_was_edited_is_left_out(work, other_space, file, edit):
    found = opened(other_space, edited(work, f"data-{file}.safetensors", "dataset", edit))
    assert found.datasets == len(found.left_out) == len(other_space.uploads()) == 1


def test_a_run_with_features_that_are_not_its_own_is_left_out(work, other_space):
    def swap(index, _):
        index["runs"][0]["features"] = index["runs"][-1]["features"]

    assert list(opened(other_space, edited(work, INDEX, "work", swap)).left_out) == ["=My best"]
