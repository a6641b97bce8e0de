"""All of a visitor's work, taken out as one file and opened in another workspace."""

import io
import shutil
import sqlite3
import zipfile
from contextlib import closing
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
from softmax_core.storage.work_file import INDEX, MAX_DATASETS, MAX_HEADER_BYTES
from softmax_ui.server.disk import Disk
from softmax_ui.server.run_history import MAX_RECENT
from softmax_ui.server.whole_work import MAX_LEFT_OUT, bring_in, take_out
from softmax_ui.server.workspace import Workspace
from softmax_ui.widgets.whole_work import author_prefix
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


def listing(content, datasets):
    """With this many data sets in its index, all of one name, and none of them in the file."""
    missing = [{"name": "lost", "file": str(n)} for n in range(datasets)]
    return edited(content, INDEX, "work", lambda index, _: index.update(datasets=missing))


def two_students(content):
    return zipped({f"{who}/{name}": part for who in "ab" for name, part in parts(content).items()})


def test_everything_arrives_whole_and_once(work, space, other_space, tmp_path):
    assert [opened(other_space, work) for _ in range(2)] == [(4, 2, [], 0), (4, 2, [], 6)]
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
    assert min(counts) > 0 and opened(other_space, take_out(old)) == (*counts, [], 0)


def test_work_that_a_full_disk_refused_is_in_the_file(resources, other_space, fruit_csv, tmp_path):
    full = Workspace(resources, tmp_path / "full", disk=Disk(tmp_path, 1, 1))
    full.add_dataset(data := load_dataset(fruit_csv))
    full.runs.add(run := train(data), keep=True)
    content = take_out(full)
    assert full.save_error(run.id) and opened(other_space, content) == (1, 1, [], 0)
    with pytest.raises(LabError, match=r"Only 0 of the 2 .* fitted"):
        opened(full, content)


def test_a_folder_that_was_unpacked_and_zipped_again_opens(work, other_space):
    files = {f"my work/{name}": content for name, content in parts(work).items()}
    assert opened(other_space, zipped(files | {"__MACOSX/._runs.csv": b"x"})) == (4, 2, [], 0)


def test_a_damaged_or_missing_part_is_named_and_the_rest_opens(work, space, other_space):
    files, lost = parts(work), space.runs.entries()[0]
    del files[f"run-{lost.id}.safetensors"]
    files["data-1.safetensors"] = files["data-1.safetensors"][:-9]
    runs, datasets, left_out, _ = opened(other_space, zipped(files))
    assert (runs, datasets) == (3, 1) and "missing" in dict(left_out)[lost.name]
    assert "damaged" in dict(left_out)["fruit.csv"]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda work: work[:-99], "damaged"),
        (lambda work: zipped(shade_pictures()), "no Softmax Lab work"),
        (lambda work: zipped(parts(work) | {"x": bytes(3_000_000)}), "limit of 2 MB"),
        (lambda w: edited(w, INDEX, "work", lambda r, _: r["runs"].extend(r["runs"])), "damaged"),
        (two_students, "2 folders of work"),
        (lambda work: listing(work, MAX_DATASETS + 1), "limit of 500 data sets"),
        (lambda work: listing(work, MAX_LEFT_OUT + 1), "Only 0 .* too many failed"),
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
    left_out = dict(opened(other_space, work).left_out)
    assert list(left_out) == [title] and "over the limit" in left_out[title]


def without_photos(_, arrays, parts=("train", "test")):
    for part in parts:
        del arrays[f"{part}.photos"], arrays[f"{part}.photo_ends"]


def test_a_table_of_pixels_gets_the_limit_on_cells(work, other_space):
    pixels = edited(work, "data-2.safetensors", "dataset", without_photos)
    for cells, datasets in ((20 * 784 - 1, 1), (20 * 784, 2)):
        other_space.limits = Limits(cells=cells)
        assert opened(other_space, pixels).datasets == datasets


def with_rows(change):
    def edit(_, arrays):
        rows = pd.read_parquet(io.BytesIO(arrays["train.rows"].tobytes()))
        arrays["train.rows"] = np.frombuffer(change(rows).to_parquet(), np.uint8)

    return edit


def inputs_that_hide_bad_rows(record, arrays):
    with_rows(lambda rows: rows.assign(grams=np.inf))(record, arrays)
    arrays["train.inputs"] = np.zeros((len(arrays["train.targets"]), len(record["columns"])))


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
        (1, lambda record, _: record.update(defaults={"features": "patches"})),
        (1, lambda record, _: record.update(title="long" * 1_000)),
        (1, lambda record, _: record.update(notes=["x" * MAX_HEADER_BYTES])),
        (1, with_rows(lambda rows: rows.assign(grams="1"))),
        (1, with_rows(lambda rows: rows.set_index(rows["kind"].rename("a"), append=True))),
        (1, with_rows(lambda rows: rows.drop(columns="kind"))),
        (1, inputs_that_hide_bad_rows),
        (2, lambda record, _: record.update(preparation="")),
        (2, lambda _, arrays: arrays.update({"test.targets": arrays["test.targets"].astype("i1")})),
        (2, lambda record, arrays: without_photos(record, arrays, ["test"])),
    ],
)
def test_a_data_set_that_was_edited_is_left_out(work, other_space, file, edit):
    found = opened(other_space, edited(work, f"data-{file}.safetensors", "dataset", edit))
    assert found.datasets == len(found.left_out) == len(other_space.uploads()) == 1


def test_a_run_with_features_that_are_not_its_own_is_left_out(work, other_space):
    def swap(index, _):
        index["runs"][0]["features"] = index["runs"][-1]["features"]

    ((name, _),) = opened(other_space, edited(work, INDEX, "work", swap)).left_out
    assert name == "=My best"


def test_parts_of_one_name_are_each_counted(work, other_space):
    assert len(opened(other_space, listing(work, 2)).left_out) == 2


def test_dates_text_gaps_and_an_empty_test_set_travel(space, other_space):
    rng, rows = np.random.default_rng(0), 60
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=rows, freq="6D")})
    table["review"] = [
        " ".join(rng.choice(["good", "bad", "very", "slow"], 6)) for _ in table.index
    ]
    table["size"] = np.where(rng.random(rows) < 0.2, np.nan, rng.random(rows))
    table["patient"], table["y"] = np.arange(rows) // 3, rng.random(rows)
    sets = [load_dataset(table, target="y", group="patient", test_fraction=f) for f in (0.2, 0)]
    assert sets[0].encoder.dates and sets[0].encoder.texts
    for data in sets:
        space.add_dataset(data)
    assert opened(other_space, take_out(space)) == (0, 2, [], 0)
    assert all(other_space.upload(data.name).fingerprint == data.fingerprint for data in sets)


def test_the_file_mends_work_that_was_damaged(work, space, resources, tmp_path):
    with closing(sqlite3.connect(RunStore(folder := tmp_path / "space").path)) as db, db:
        db.execute("UPDATE models SET content = x'00'")
    for path in (folder / "datasets").iterdir():
        path.write_bytes(path.read_bytes()[:-9] + b"scratched")
    assert opened(Workspace(resources, folder), work) == (4, 2, [], 1)
    for entry in RunStore(folder).entries():
        run = RunStore(folder).load(entry.id)
        assert UploadStore(folder).load(run.data).fingerprint == run.fingerprint


def test_it_opens_once_room_has_been_made(work, resources, tmp_path):
    (filler := tmp_path / "full" / "filler").parent.mkdir()
    filler.write_bytes(bytes(size := 2_000_000))
    full = Workspace(resources, filler.parent, disk=Disk(tmp_path, size, size))
    with pytest.raises(LabError, match="Only 0"):
        opened(full, work)
    filler.unlink()
    assert opened(full, work) == (4, 2, [], 1)


def test_a_run_that_is_still_open_takes_no_more_room_than_on_disk(space, sample):
    space.runs.add(run := train(sample, TrainConfig(epochs=25)), keep=True)
    assert len(run.snapshots) * run.weight.nbytes > space.runs.nbytes >= len(take_out(space))


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        *((f"softmax-lab-work{end}.zip", "") for end in ("", " (1)", "(2)", "-3")),
        *((name, "ada: ") for name in ("ada.zip", "ada", "softmax-lab-work-ada.zip")),
        ("ada_softmax-lab-work (1).zip", "ada: "),
        ("softmax-lab-work-20261234.zip", "20261234: "),
    ],
)
def test_a_renamed_file_says_whose_runs_they_are(name, prefix):
    assert author_prefix(name) == prefix
