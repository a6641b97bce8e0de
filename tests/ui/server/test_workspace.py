import itertools

import pytest

from softmax_core import LabError, TrainConfig, load_dataset, train
from softmax_core.progress import Progress
from softmax_core.training.sweep import Sweep
from softmax_ui.server import workspace as module
from softmax_ui.server.workspace import Workspace
from tests.support import random_data, same_run

QUICK = TrainConfig(epochs=2, batch_size=10)


@pytest.fixture
def space(scheduler, tmp_path):
    return Workspace(scheduler, tmp_path / "space")


def finished(live):
    assert live.wait(60) and not live.error
    return live.result


def one_step_in(space, data, config=QUICK, keep=True):
    live = space.train(data, config, paused=True, keep=keep)
    live.step()
    live.settle(60)
    return live


def endless():
    return (Progress("Waiting", 0) for _ in itertools.count())


def test_a_kept_run_survives_a_restart(space, scheduler, tmp_path):
    run = finished(space.train(random_data(), QUICK, keep=True))
    assert space.unsaved() == []
    assert same_run(Workspace(scheduler, tmp_path / "space").find_run(run.id), run)


def test_an_instant_run_is_unsaved_until_it_is_kept(space):
    run = finished(space.train(random_data(), QUICK))
    assert space.unsaved() == [run] and space.find_run(run.id) is run and not space.runs.count()
    space.keep(run, "mine")
    assert space.unsaved() == [] and space.runs.entry(run.id).name == "mine"


def test_a_run_replaced_midway_is_saved_as_stopped(space):
    data = random_data()
    first = one_step_in(space, data)
    space.train(data, TrainConfig(lr=0.5), paused=True)
    assert space.runs.entry(finished(first).id).status == "stopped"
    assert space.live[data.name].previous.steps == 1


def test_a_run_that_took_no_step_is_not_saved(space):
    live = space.train(random_data(), QUICK, paused=True, keep=True)
    live.settle(60)
    space.close()
    assert finished(live).steps == 0 and not space.runs.count() and space.unsaved() == []


def test_closing_saves_the_runs_in_progress(space):
    one_step_in(space, random_data())
    (live,) = space.close()
    assert space.runs.load(finished(live).id).steps == 1


def test_a_run_that_cannot_be_saved_stays_usable_and_says_so(space, tmp_path):
    (tmp_path / "space").touch()  # a file, where the folder should be
    data = random_data()
    run = finished(space.train(data, QUICK, keep=True))
    space.train(data, TrainConfig(lr=0.5), paused=True)
    assert "could not be saved" in space.save_error(run.id)
    assert space.unsaved() == [run] and space.find_run(run.id) is run

    (tmp_path / "space").unlink()
    space.keep(run)
    assert not space.save_error(run.id) and space.unsaved() == []


def test_browsing_other_runs_does_not_push_out_one_that_could_not_be_saved(space, tmp_path):
    (tmp_path / "space").touch()
    data = random_data()
    run = train(data, QUICK)
    space.keep(run)
    for seed in range(1, module.MAX_OPEN_RUNS + 2):
        space.find_run(finished(space.train(data, TrainConfig(epochs=1, seed=seed))).id)
    assert run in space.unsaved() and space.find_run(run.id) is run


def test_a_run_that_could_not_be_saved_can_be_deleted(space, tmp_path):
    (tmp_path / "space").touch()
    space.keep(run := train(random_data(), QUICK))
    space.delete_run(run.id)
    assert space.unsaved() == [] and not space.save_error(run.id) and space.find_run(run.id) is None


def test_a_run_deleted_while_a_page_holds_it_is_not_found_again(space):
    space.keep(run := train(random_data(), QUICK))
    assert space.find_run(run.id) is run
    space.delete_run(run.id)
    assert space.find_run(run.id) is None and space.unsaved() == []


def test_a_change_of_data_set_mid_run_disturbs_neither_run(space, fruit_csv):
    first, second = random_data(), load_dataset(fruit_csv)
    waiting = one_step_in(space, first)
    assert same_run(finished(space.train(second, QUICK)), train(second, QUICK))
    assert space.live[first.name] is waiting and not space.live[second.name].previous
    waiting.resume()
    assert same_run(finished(waiting), train(first, QUICK))


def test_deleting_a_data_set_stops_its_work_and_keeps_its_runs(space, fruit_csv):
    space.add_dataset(data := load_dataset(fruit_csv, target="kind"))
    live = one_step_in(space, data)
    space.sweep("slot", sweep := Sweep(data, TrainConfig(epochs=10_000), {"lr": [0.1]}, seeds=50))
    running = space.sweeps["slot"]
    space.delete_dataset(data.name)
    assert running.wait(60) and sweep.finished_runs < 50
    assert not (space.live or space.sweeps or space.uploads())
    assert space.runs.load(finished(live).id).encoder == data.encoder
    with pytest.raises(LabError, match="no data set"):
        space.upload(data.name)


def test_past_its_quota_a_data_set_is_usable_but_not_kept(scheduler, tmp_path, fruit_csv):
    space = Workspace(scheduler, tmp_path / "space", max_bytes=1000)
    space.add_dataset(data := load_dataset(fruit_csv))
    assert "Delete some" in space.save_error(data.name) and not (tmp_path / "space").exists()
    assert space.upload(data.name) is data and [u.name for u in space.uploads()] == [data.name]
    space.delete_dataset(data.name)
    assert not space.uploads() and not space.save_error(data.name)


def test_past_its_quota_a_run_is_not_saved(scheduler, tmp_path):
    space = Workspace(scheduler, tmp_path / "space", max_bytes=1000)
    first, second = (train(random_data(), TrainConfig(seed=seed)) for seed in range(2))
    for run in (first, second, first):
        space.keep(run)
    assert space.unsaved() == [second] and space.save_error(second.id)


def test_background_work_starts_once_and_the_least_recent_is_dropped(
    scheduler, tmp_path, monkeypatch
):
    monkeypatch.setattr(module, "MAX_RESULTS", 2)
    space = Workspace(scheduler, tmp_path)
    first, second = space.compute("a", endless), space.compute("b", endless)
    assert space.compute("a", endless) is first
    space.compute("c", endless)
    assert second.wait(60) and not first.done
    space.forget("a")
    assert first.wait(60)


def test_a_deleted_run_does_not_come_back_as_unsaved(space):
    run = finished(space.train(random_data(), QUICK, keep=True))
    space.delete_run(run.id)
    assert space.unsaved() == [] and space.find_run(run.id) is None
