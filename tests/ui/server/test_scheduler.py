import threading

import pytest

from softmax_core import LabError
from softmax_core.progress import Progress
from softmax_ui.server.scheduler import Job, Scheduler

PATIENCE = 60  # seconds: only a hang should ever use them up


def test_idle_work_waits_for_all_that_was_asked_for():
    scheduler, turns, gate = Scheduler(3), [], threading.Event()

    def work(name):
        for _ in range(20):
            gate.wait()
            turns.append(name)
            yield Progress("Working", 0)

    scheduler.submit(Job(work("asked for")), "ann")
    scheduler.submit(idle := Job(work("idle"), idle_only=True), "bob")
    gate.set()
    assert idle.wait(PATIENCE)
    scheduler.close()
    assert turns == ["asked for"] * 20 + ["idle"] * 20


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
