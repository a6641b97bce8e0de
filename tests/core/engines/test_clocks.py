"""Timing with a thread's clock that ticks 64 times a second, as on Windows."""

from types import SimpleNamespace

import pytest

from softmax_core import TrainConfig, train
from softmax_core.engines import cores
from tests.support import random_data

TICK = 1 / 64


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in `work` and `wait`."""
    now = SimpleNamespace(wall=0.0, cpu=0.0)

    def wait(seconds):
        now.wall += seconds

    def work(seconds):
        wait(seconds)
        now.cpu += seconds

    time = SimpleNamespace(
        perf_counter=lambda: now.wall, thread_time=lambda: now.cpu // TICK * TICK
    )
    monkeypatch.setattr(cores, "time", time)
    monkeypatch.setattr(cores, "CPU_CLOCK_TICK", TICK)
    return SimpleNamespace(work=work, wait=wait, time=time)


def test_short_work_counts_as_neither_nothing_nor_a_whole_tick(clock):
    for _ in range(20):
        working = cores.stopwatch()
        clock.work(0.002)
        assert working() == pytest.approx(0.002)


def test_waiting_for_a_core_counts_for_a_tick_at_most(clock):
    working = cores.stopwatch()
    clock.work(0.1)
    clock.wait(5)
    assert 0.1 <= working() <= 0.1 + TICK


@pytest.mark.parametrize(("wait", "is_tried"), [(0, True), (0.05, False)])
def test_only_a_real_wait_gives_up_the_second_core(clock, monkeypatch, wait, is_tried):
    monkeypatch.setattr(cores, "CORES", 2)
    monkeypatch.setattr(cores, "_backoff", backoff := cores.Backoff())
    for _ in range(2):
        with cores.on_a_spare_core(lambda: None):
            clock.work(0.004)
            clock.wait(wait)
    assert backoff.skips() != is_tried


def test_a_run_within_one_tick_still_took_time(clock):
    read = clock.time.perf_counter
    clock.time.perf_counter = lambda: clock.work(1e-4) or read()
    assert 0 < train(random_data(), TrainConfig(epochs=1, engine="torch")).seconds < 0.002
