"""Background runs and the scheduler."""

import threading

import pytest

from softmax_core import LabError, TrainConfig, train
from softmax_core.files import data_folder
from softmax_core.progress import Progress
from softmax_ui.server.live_run import LiveRun
from softmax_ui.server.scheduler import Job, Scheduler
from softmax_ui.server.workspace import Workspace
from tests.support import random_data, same_run

CONFIG = TrainConfig(epochs=4, batch_size=6, momentum=0.9)
PATIENCE = 60  # seconds: only a hang should ever use them up


def test_pausing_stepping_and_pacing_give_the_same_run(scheduler):
    data = random_data()
    live = Workspace(scheduler, data_folder()).train(data, CONFIG, seconds=0.2, paused=True)
    for step in range(1, 4):
        live.step()
        live.settle(PATIENCE)
        assert (live.result.steps, live.result.status) == (step, "running")
    live.resume()
    live.pause()
    live.settle(PATIENCE)
    live.resume()
    assert live.wait(PATIENCE)
    assert same_run(live.result, train(data, CONFIG))


def test_stop_keeps_the_model_so_far(scheduler):
    live = Workspace(scheduler, data_folder()).train(random_data(), CONFIG, paused=True)
    live.step()
    live.settle(PATIENCE)
    before = live.result
    live.stop()
    assert live.wait(PATIENCE)
    assert live.result.status == "stopped" and same_run(live.result, before)


def test_asking_twice_starts_one_run_and_new_settings_replace_it(scheduler):
    workspace, data = Workspace(scheduler, data_folder()), random_data()
    first = workspace.train(data, CONFIG, paused=True)
    assert workspace.train(data, CONFIG) is first
    first.step()
    first.settle(PATIENCE)
    second = workspace.train(data, TrainConfig(lr=0.5))
    assert first.wait(PATIENCE) and second.wait(PATIENCE)
    assert (first.result.status, second.result.status) == ("stopped", "finished")
    assert second.previous.steps == 1


def test_a_run_is_preparing_only_while_its_own_start_is_slow(monkeypatch, scheduler):
    began, gate = threading.Event(), threading.Event()

    def slow_features(*_):
        began.set()
        gate.wait(PATIENCE)
        yield Progress("Extracting", 1)

    monkeypatch.setattr("softmax_core.features.extraction.featured", slow_features)
    monkeypatch.setattr("softmax_ui.server.live_run.MAX_START_TIME", -1)
    live = LiveRun(random_data(), CONFIG, seconds=PATIENCE)
    assert not live.preparing  # waiting for a turn is not
    scheduler.submit(live)
    assert began.wait(PATIENCE) and live.preparing
    gate.set()
    live.await_news(PATIENCE)
    assert live.result.steps and live.active and not live.preparing


def test_many_runs_at_once_do_not_disturb_each_other(scheduler, sample):
    config = TrainConfig(epochs=2)
    lives = [Workspace(scheduler, data_folder()).train(sample, config) for _ in range(8)]
    alone = train(sample, config)
    assert all(live.wait(PATIENCE) and same_run(live.result, alone) for live in lives)


def test_an_owner_with_many_jobs_gets_no_more_turns_than_one_with_a_single_job():
    scheduler, turns, gate = Scheduler(1), [], threading.Event()

    def work(owner):
        gate.wait()
        for _ in range(20):
            turns.append(owner)
            yield Progress("Working", 0)

    for owner in ["greedy"] * 5 + ["modest"]:
        scheduler.submit(job := Job(work(owner)), owner)
    gate.set()
    assert job.wait(PATIENCE)
    scheduler.close()
    assert turns[:40].count("modest") == 20


@pytest.mark.parametrize("error", [LabError("Bad input."), ZeroDivisionError("Bad input.")])
def test_a_failed_job_reports_and_the_next_one_runs(error):
    def failing():
        yield Progress("Working", 0)
        raise error

    scheduler = Scheduler(1)
    for _ in range(2):
        scheduler.submit(job := Job(failing()))
        assert job.wait(PATIENCE) and "Bad input." in job.error
    scheduler.close()
