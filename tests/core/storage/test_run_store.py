import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from softmax_core import LabError, TrainConfig, save_model, train
from softmax_core.storage import runs
from softmax_core.storage.runs import RunStore
from tests.support import ROOT, few_images, random_data, same_run

WRITER = """
import dataclasses, os, pathlib, signal, sys
from softmax_core import load_model
from softmax_core.storage.runs import RunStore

folder, first_seed = pathlib.Path(sys.argv[1]), int(sys.argv[2])
run, store = load_model(folder / "model.safetensors"), RunStore(folder)
"""


def start_writer(folder, script, first_seed=0):
    command = [sys.executable, "-c", WRITER + script, str(folder), str(first_seed)]
    return subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def with_seed(run, seed):
    return replace(run, config=replace(run.config, seed=seed))


def with_pragma(monkeypatch, pragma):
    """SQLite can stand in for a full or read-only disk, even for root, whom no mode stops."""
    connect = sqlite3.connect

    def restricted(*args, **options):
        db = connect(*args, **options)
        db.execute(f"PRAGMA {pragma}")
        return db

    monkeypatch.setattr(sqlite3, "connect", restricted)


def rows_in(store, table):
    with closing(sqlite3.connect(store.path)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.fixture(scope="module")
def run():
    return train(random_data(features=500), TrainConfig(epochs=4, batch_size=16))


@pytest.fixture
def store(tmp_path, run):
    store = RunStore(tmp_path)
    store.save(run, "first")
    return store


def test_a_run_comes_back_whole_after_a_restart(store, run):
    loaded = RunStore(store.path.parent).load(run.id)
    assert same_run(loaded, run) and loaded.id == run.id
    assert (loaded.config, loaded.curve, loaded.test) == (run.config, run.curve, run.test)
    assert len(loaded.snapshots) == 5
    for theirs, ours in zip(loaded.snapshots, run.snapshots, strict=True):
        np.testing.assert_equal(tuple(theirs), tuple(ours))


def test_runs_share_their_features_until_the_last_is_deleted(store, sample):
    first = train(few_images(sample), TrainConfig(features="patches", epochs=1))
    second = with_seed(first, 1)
    store.save(first)
    store.save(second)
    assert rows_in(store, "features") == 1
    store.delete(first.id)
    np.testing.assert_equal(store.load(second.id).features.state, first.features.state)
    store.delete(second.id)
    assert (rows_in(store, "features"), rows_in(store, "models")) == (0, 1)


def test_repeating_a_run_adds_no_copy_and_keeps_its_name(store):
    store.save(train(random_data(features=500), TrainConfig(epochs=4, batch_size=16)), "again")
    assert [entry.name for entry in store.entries()] == ["first"]


def test_rename_and_delete(store, run):
    store.rename(run.id, "  a \n b" + "c" * 200)
    assert store.entry(run.id).name == "a b" + "c" * 197
    with pytest.raises(LabError, match="needs a name"):
        store.rename(run.id, " ")
    store.delete(run.id)
    store.delete(run.id)  # a double click
    assert store.load(run.id) is None and store.count() == 0


def test_the_list_is_newest_first_and_comes_in_pages(store, run):
    for seed in range(1, 6):
        store.save(replace(with_seed(run, seed), data=f"set {seed % 2}"), str(seed))
    assert [entry.name for entry in store.entries(limit=2, offset=1)] == ["4", "3"]
    assert [entry.name for entry in store.entries(data="set 1")] == ["5", "3", "1"]
    assert (store.count(), store.count(data="set 0")) == (6, 2)


@pytest.mark.parametrize(
    ("name", "search"),
    [
        ("'); DROP TABLE runs; --", "'); drop"),
        ('**bold** [a](b) <i>"x"</i>', '"X" **bold**'),
        ("100%", "%"),
        ("a_b", "_"),
        ("Été Größe", "été GRÖSSE"),
        ("wordy", "wordy " * 2000),
    ],
    ids=lambda text: text[:12],
)
def test_names_and_searches_are_only_text(store, run, name, search):
    store.save(with_seed(run, 1), name)
    assert [entry.name for entry in store.entries(search)] == [name]
    assert (store.count(search), store.count(), store.notice) == (1, 2, "")


def test_looking_creates_nothing(tmp_path):
    store = RunStore(tmp_path / "new")
    assert (store.entries(), store.count(), store.load("0" * 12)) == ([], 0, None)
    assert not store.path.parent.exists()


def test_several_processes_create_and_fill_one_store(tmp_path, run):
    save_model(run, tmp_path / "model.safetensors")
    script = """
print(flush=True)
sys.stdin.read()
for seed in range(first_seed, first_seed + 15):
    store.save(dataclasses.replace(run, config=dataclasses.replace(run.config, seed=seed)))
"""
    writers = [start_writer(tmp_path, script, first_seed) for first_seed in (0, 10, 20)]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:  # all are ready, so they start together
        writer.stdin.close()
    assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    store = RunStore(tmp_path)
    assert sorted(store.load(entry.id).config.seed for entry in store.entries()) == [*range(35)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_in_mid_write_loses_no_earlier_run(store, run):
    large = train(random_data(n=4, features=400_000, n_test=0), TrainConfig(epochs=1))
    save_model(large, store.path.with_name("model.safetensors"))
    before = store.path.stat().st_size
    script = """
import sqlite3
connect = sqlite3.connect

def doomed(*args, **options):
    db = connect(*args, **options)
    db.set_trace_callback(lambda sql: sql == "COMMIT" and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = doomed
store.save(run)
"""
    assert start_writer(store.path.parent, script).wait(60) == -9
    assert store.path.stat().st_size > before  # part of the run had reached the disk
    assert [entry.name for entry in store.entries()] == ["first"] and not store.notice
    assert same_run(store.load(run.id), run)
    store.save(large)
    assert store.count() == 2


@pytest.mark.parametrize(
    ("pragma", "cause"), [("max_page_count = 1", "is full"), ("query_only = ON", "readonly")]
)
def test_a_full_or_read_only_disk_loses_nothing(store, run, monkeypatch, pragma, cause):
    with_pragma(monkeypatch, pragma)
    with pytest.raises(LabError, match=f"could not be saved.*{cause}.*SOFTMAX_LAB_HOME"):
        store.save(with_seed(run, 1))
    assert store.count() == 1 and same_run(store.load(run.id), run)


def test_a_home_that_cannot_be_made_is_named(tmp_path, run):
    (tmp_path / "file").touch()
    store = RunStore(tmp_path / "file" / "home")
    with pytest.raises(LabError, match=r"could not be saved.*file.home"):
        store.save(run)
    assert store.entries() == []


@pytest.mark.parametrize("intact", [0, 100, 4096], ids=["header", "schema", "tables"])
def test_a_damaged_store_is_set_aside_and_the_new_run_is_saved(store, run, intact):
    content = store.path.read_bytes()
    damaged = content[:intact].ljust(len(content), b"\xaa")
    store.path.write_bytes(damaged)
    store.save(with_seed(run, 1), "after")
    (aside,) = store.path.parent.glob("*.damaged-*")
    assert aside.read_bytes() == damaged and aside.name in store.notice
    assert [entry.name for entry in store.entries()] == ["after"]


def test_one_damaged_run_spoils_no_other(store, run):
    other = with_seed(run, 1)
    store.save(other)
    with closing(sqlite3.connect(store.path)) as db, db:
        db.execute("UPDATE models SET content = substr(content, 1, 5000) WHERE id = ?", (run.id,))
    with pytest.raises(LabError, match="damaged"):
        store.load(run.id)
    assert same_run(store.load(other.id), other)


def test_a_newer_store_is_left_untouched(store, run):
    with closing(sqlite3.connect(store.path)) as db:
        db.execute(f"PRAGMA user_version = {runs.VERSION + 1}")
    before = store.path.read_bytes()
    for act in (lambda: store.save(with_seed(run, 1)), lambda: store.delete(run.id)):
        with pytest.raises(LabError, match="Upgrade"):
            act()
    assert store.entries() == [] and "newer" in store.notice
    assert store.path.read_bytes() == before


def test_a_stores_error_goes_once_it_has_recovered(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "VERSION", 0)
        assert store.entries() == [] and "newer" in store.notice
    assert store.count() == 1 and not store.notice
