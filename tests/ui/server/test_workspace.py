import itertools
from dataclasses import replace

import numpy as np
import pytest

from softmax_core import LabError, TrainConfig, load_dataset, train
from softmax_core.progress import Progress
from softmax_core.training.sweep import Sweep
from softmax_ui.server import run_history
from softmax_ui.server import workspace as module
from softmax_ui.server.disk import Disk
from softmax_ui.server.live_run import State
from softmax_ui.server.workspace import Workspace
from tests.support import fruit_table, random_data, same_run
from tests.ui.server.steps import finished, named, paused_after, until


def endless():
    return (Progress("Waiting", 0) for _ in itertools.count())


def some_runs(n):
    run = train(random_data(), TrainConfig(epochs=1))
    return [replace(run, config=replace(run.config, seed=seed)) for seed in range(n)]


def listed(space):
    return [(entry.id, entry.kept) for entry in space.runs.entries()]


@pytest.mark.parametrize("keep", [True, False])
def test_a_run_survives_a_restart_and_is_found_by_its_name(
    space, resources, tmp_path, sample, keep
):
    run = finished(space.train(sample, named(sample), keep=keep))
    restarted = Workspace(resources, tmp_path / "space")
    assert listed(restarted) == [(run.id, keep)]
    assert same_run(restarted.runs.named(sample, named(sample)), run)
    assert restarted.runs.named(sample, named(sample, lr=0.2)) is None


def test_only_recent_runs_make_way_and_keep_makes_one_permanent(space, monkeypatch):
    monkeypatch.setattr(run_history, "MAX_RECENT", 3)
    first, *rest = some_runs(6)
    space.runs.add(first)
    space.runs.add(first, keep=True, name="mine")
    for run in rest:
        space.runs.add(run)
    assert listed(space) == [*((run.id, False) for run in rest[:1:-1]), (first.id, True)]
    assert [entry.name for entry in space.runs.entries(limit=2, offset=3)] == ["mine"]


def test_the_latest_is_the_run_last_trained_or_kept(space):
    first, second, third = some_runs(3)
    for run, keep in [(first, True), (second, False), (third, True), (first, False)]:
        space.runs.add(run, keep)
    assert listed(space) == [(first.id, True), (third.id, True), (second.id, False)]
    space.runs.add(second, keep=True)
    assert listed(space)[0] == (second.id, True) and space.runs.count() == 3


def test_a_run_that_took_no_step_is_not_saved(space, sample):
    live = space.train(sample, named(sample), paused=True, keep=True)
    until(live, lambda: live.state is State.PAUSED)
    space.close()
    assert finished(live).steps == 0 and not space.runs.count()


def test_closing_saves_the_runs_in_progress(space, sample):
    paused_after(space.train(sample, named(sample), paused=True, keep=True), 1)
    (live,) = space.close()
    assert finished(live).steps == 1 and listed(space) == [(live.result.id, True)]


def test_a_run_that_cannot_be_saved_stays_usable_and_says_so_until_it_can(space, tmp_path):
    (tmp_path / "space").touch()  # a file, where the folder should be
    (run,) = some_runs(1)
    space.runs.add(run, keep=True)
    assert "could not be saved" in space.save_error(run.id)
    assert listed(space) == [(run.id, False)] and space.runs.find(run.id) is run

    (tmp_path / "space").unlink()
    space.runs.add(run, keep=True)
    assert not space.save_error(run.id) and listed(space) == [(run.id, True)]


@pytest.mark.parametrize("writable", [True, False])
def test_a_deleted_run_is_not_found_again(space, tmp_path, writable):
    if not writable:
        (tmp_path / "space").touch()
    (run,) = some_runs(1)
    space.runs.add(run)
    space.runs.delete(run.id)
    assert not listed(space) and not space.save_error(run.id) and not space.runs.find(run.id)


def test_deleting_a_data_set_stops_its_work_and_keeps_its_runs(space, fruit_csv):
    space.add_dataset(data := load_dataset(fruit_csv, target="kind"))
    instant = finished(space.train(data, named(data, lr=0.01)))
    live = paused_after(space.train(data, named(data), paused=True), 1)
    space.sweep("slot", sweep := Sweep(data, TrainConfig(epochs=10_000), {"lr": [0.1]}, seeds=50))
    running = space.sweeps["slot"]
    space.delete_dataset(data.name)
    assert running.wait(60) and sweep.finished_runs < 50
    assert not (space.active_run(data) or space.sweeps or space.uploads())
    assert space.runs.find(finished(live).id).encoder == data.encoder
    assert space.runs.entry(instant.id)
    with pytest.raises(LabError, match="no data set"):
        space.upload(data.name)


def test_past_its_quota_a_data_set_is_usable_but_not_kept(resources, tmp_path, fruit_csv):
    space = Workspace(resources, tmp_path / "space", disk=Disk(tmp_path, 10**9, 1000))
    space.add_dataset(data := load_dataset(fruit_csv))
    assert "Delete some" in space.save_error(data.name) and not (tmp_path / "space").exists()
    assert space.upload(data.name) is data and [u.name for u in space.uploads()] == [data.name]
    space.delete_dataset(data.name)
    assert not space.uploads() and not space.save_error(data.name)


def test_a_full_disk_budget_evicts_recent_runs_but_never_saved_ones(resources, tmp_path):
    disk = Disk(tmp_path, 600_000, 10**9)
    ann, bob = (Workspace(resources, tmp_path / name, disk=disk) for name in ("ann", "bob"))
    run = train(random_data(features=3000), TrainConfig(epochs=1))  # 72 kB
    runs = [replace(run, config=replace(run.config, seed=seed)) for seed in range(12)]
    ann.runs.add(runs[0], keep=True)
    ann.runs.add(runs[1])
    for each in runs[2:]:
        bob.runs.add(each, keep=True)
    assert listed(ann) == [(runs[0].id, True)] and bob.runs.is_kept(runs[2].id)
    assert "disk is full" in bob.save_error(runs[-1].id) and bob.runs.find(runs[-1].id)
    assert sum(file.stat().st_size for file in tmp_path.glob("*/*")) < 650_000


def test_memory_evicts_idle_data_sets_and_refuses_past_those_in_use(resources, tmp_path):
    disk, spaces, names = Disk(tmp_path, 10**9, 10**9), [], []
    for n in range(5):
        fruit_table(3000 + n).to_csv(tmp_path / "t.csv", index=False)
        spaces.append(Workspace(resources, tmp_path / str(n), disk=disk))
        spaces[-1].add_dataset(data := load_dataset(tmp_path / "t.csv"))
        names.append(data.name)
        resources.memory.max_bytes = 2.5 * data.nbytes
    del data
    for space, name in zip(spaces, names, strict=True):
        assert space.upload(name).name == name
        assert resources.memory.used <= resources.memory.max_bytes
    in_use = [spaces[n].upload(names[n]) for n in range(2)]
    with pytest.raises(LabError, match="memory is taken"):
        spaces[2].upload(names[2])
    in_use.pop()
    assert spaces[2].upload(names[2])


def test_results_count_against_the_memory_budget(space, resources):
    def megabyte():
        yield Progress("Working", 0)
        return np.zeros(1_000_000, np.uint8)

    resources.memory.max_bytes = 2_500_000
    first, _, last = (finished(space.compute(key, megabyte)) for key in "abc")
    assert space.compute("c", megabyte).result is last
    assert finished(space.compute("a", megabyte)) is not first


def test_background_work_starts_once_and_the_oldest_is_dropped(space, monkeypatch):
    monkeypatch.setattr(module, "MAX_RESULTS", 2)
    first, second = space.compute("a", endless), space.compute("b", endless)
    assert space.compute("a", endless) is first
    space.compute("c", endless)
    assert first.wait(60) and not second.done
    space.forget("b")
    assert second.wait(60)
