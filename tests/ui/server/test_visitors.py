import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from softmax_core import LabError, load_dataset, train
from softmax_core.limits import DEFAULT_LIMITS
from softmax_ui.server import visitors as module
from softmax_ui.server.visitors import AWAY_SECONDS, GUEST, Visitors
from tests.support import random_data
from tests.ui.server.steps import named, paused_after

KEPT_SECONDS = 180 * 24 * 3600


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=2 * KEPT_SECONDS, time=lambda: clock.now)
    monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture
def visitors(resources, tmp_path, clock):
    return Visitors(resources, tmp_path / "visitors")


def test_nobody_sees_anothers_runs_or_uploads(visitors, fruit_csv, tmp_path):
    ann, bob = visitors.workspace("../ann"), visitors.workspace("bob")
    ann.add_dataset(data := load_dataset(fruit_csv))
    ann.runs.add(run := train(random_data()), keep=True)
    assert visitors.workspace("../ann") is ann and ann.runs.count() == 1
    assert (bob.runs.entries(), bob.uploads(), bob.runs.find(run.id)) == ([], [], None)
    with pytest.raises(LabError, match="no data set"):
        bob.upload(data.name)
    (home,) = (tmp_path / "visitors").iterdir()
    assert "ann" not in home.name


def test_a_visitor_who_left_is_released_and_finds_their_run_on_return(visitors, clock, sample):
    visitors.connected("ann", +1)
    live = visitors.workspace("ann").train(sample, named(sample), paused=True, keep=True)
    paused_after(live, 1)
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
        visitors.workspace(name).runs.add(run, keep=True)
        (homes[name],) = set((tmp_path / "visitors").iterdir()) - set(homes.values())
        os.utime(homes[name], (clock.now + AWAY_SECONDS - age,) * 2)
    for stray in (tmp_path / "visitors" / f"stray {n}" for n in range(20)):
        stray.touch()
        os.utime(stray, (0, 0))
    visitors.connected("here", +1)
    clock.now += AWAY_SECONDS
    visitors.tidy()
    assert [name for name, home in homes.items() if home.exists()] == ["recent", "here"]


def test_a_guests_folder_goes_when_they_do(visitors, clock, tmp_path):
    visitors.connected(guest := GUEST + "ann", +1)
    visitors.workspace(guest).runs.add(train(random_data()), keep=True)
    for folders, change in ((1, 0), (0, -1)):
        visitors.connected(guest, change)
        clock.now += AWAY_SECONDS
        visitors.tidy()
        assert len(list((tmp_path / "visitors").iterdir())) == folders


def test_a_folder_is_deleted_without_holding_up_other_visitors(visitors, tmp_path, monkeypatch):
    (gone := tmp_path / "visitors" / "gone").mkdir(parents=True)
    os.utime(gone, (0, 0))
    served = []

    def slow_delete(_):
        with ThreadPoolExecutor() as pool:
            served.append(pool.submit(visitors.workspace, "ann").result(timeout=30))

    monkeypatch.setattr(module.shutil, "rmtree", slow_delete)
    visitors.tidy()
    assert served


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
