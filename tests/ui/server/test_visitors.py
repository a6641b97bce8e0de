import os
from types import SimpleNamespace

import pytest

from softmax_core import LabError, TrainConfig, load_dataset, train
from softmax_core.limits import DEFAULT_LIMITS
from softmax_ui.server import visitors as module
from softmax_ui.server.visitors import AWAY_SECONDS, KEPT_SECONDS, Visitors
from tests.support import random_data


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=2 * KEPT_SECONDS, time=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def visitors(scheduler, tmp_path, clock):
    return Visitors(scheduler, tmp_path / "visitors")


def test_nobody_sees_anothers_runs_or_uploads(visitors, fruit_csv, tmp_path):
    ann, bob = visitors.workspace("../ann"), visitors.workspace("bob")
    ann.add_dataset(data := load_dataset(fruit_csv))
    ann.keep(run := train(random_data()))
    assert visitors.workspace("../ann") is ann and ann.runs.count() == 1
    assert (bob.runs.entries(), bob.uploads(), bob.find_run(run.id)) == ([], [], None)
    with pytest.raises(LabError, match="no data set"):
        bob.upload(data.name)
    (home,) = (tmp_path / "visitors").iterdir()
    assert "ann" not in home.name


def test_a_visitor_who_left_is_released_and_finds_their_run_on_return(visitors, clock):
    visitors.connected("ann", +1)
    live = visitors.workspace("ann").train(random_data(), TrainConfig(), paused=True, keep=True)
    live.step()
    live.settle(60)
    clock.now += 10 * AWAY_SECONDS
    visitors.connected("ann", -1)
    clock.now += AWAY_SECONDS - 1
    visitors.tidy()
    assert live.active
    clock.now += 1
    visitors.tidy()
    assert live.wait(60) and not visitors.workspaces
    assert [entry.status for entry in visitors.workspace("ann").runs.entries()] == ["stopped"]


def test_one_open_tab_keeps_the_workspace(visitors, clock):
    for change in (+1, +1, -1):
        visitors.connected("ann", change)
    workspace = visitors.workspace("ann")
    clock.now += 10 * AWAY_SECONDS
    visitors.tidy()
    assert visitors.workspace("ann") is workspace


def test_only_the_folders_of_those_long_gone_are_deleted(visitors, clock, tmp_path):
    run, homes = train(random_data()), {}
    for name, age in (("gone", KEPT_SECONDS + 1), ("recent", KEPT_SECONDS - 1), ("here", 1e6)):
        visitors.workspace(name).keep(run)
        homes[name] = visitors.workspace(name).runs.path.parent
        os.utime(homes[name], (clock.now + AWAY_SECONDS - age,) * 2)
    for stray in (tmp_path / "visitors" / f"stray {n}" for n in range(20)):
        stray.touch()
        os.utime(stray, (0, 0))
    visitors.connected("here", +1)
    clock.now += AWAY_SECONDS
    visitors.tidy()
    assert [name for name, home in homes.items() if home.exists()] == ["recent", "here"]


def test_a_full_lab_makes_room_only_at_the_cost_of_the_absent(visitors, monkeypatch):
    monkeypatch.setattr(module, "MAX_VISITORS", 2)
    for name in ("ann", "bob"):
        visitors.connected(name, +1)
        visitors.workspace(name)
    with pytest.raises(LabError, match="full"):
        visitors.workspace("cat")
    visitors.connected("bob", -1)
    visitors.workspace("cat")
    assert list(visitors.workspaces) == ["ann", "cat"]


def test_visitors_have_lower_limits_than_the_owner(visitors):
    assert visitors.workspace("ann").limits.cells < DEFAULT_LIMITS.cells
