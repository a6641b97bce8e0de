"""Runs are computed once and shared, yet each visitor drives their own."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from softmax_core import load_dataset, train
from softmax_core.training.run_name import RunName
from softmax_core.training.steering import steered
from softmax_core.training.trainer import Trainer
from softmax_ui.server import shared_run
from softmax_ui.server.live_run import State
from softmax_ui.server.tab import Feed, Tab
from softmax_ui.server.workspace import Workspace
from tests.support import same_run
from tests.ui.server.steps import PATIENCE, finished, named, paused_after, until


@pytest.fixture
def steps_taken(monkeypatch):
    """By all the trainers together."""
    counts, advance = [], Trainer.advance

    def counted(trainer, *limit):
        before = trainer.steps
        advance(trainer, *limit)
        counts.append(trainer.steps - before)

    monkeypatch.setattr(Trainer, "advance", counted)
    return counts


def accuracy_on_training_set(run, data):
    logits = run.model(torch.from_numpy(data.train.inputs) / 255)
    return (logits.argmax(1).numpy() == data.train.targets).mean()


def test_pausing_stepping_and_pacing_give_the_same_run_and_figures(space, sample):
    name = named(sample, lr=0.7, momentum=0.5)
    live = paused_after(space.train(sample, name, 0.2, paused=True), 3)
    assert live.result.steps == 3
    expected = accuracy_on_training_set(live.result, sample)
    assert live.result.train["accuracy"] == pytest.approx(expected, abs=2e-4)
    live.resume()
    alone = train(sample, name.config)
    assert same_run(finished(live), alone) and live.result.train == alone.train


def test_a_crowd_on_one_run_computes_it_once(resources, tmp_path, sample, steps_taken):
    name = named(sample)
    spaces = [Workspace(resources, tmp_path / str(n)) for n in range(8)]
    lives = [space.train(sample, name, n % 2 / 10) for n, space in enumerate(spaces)]
    runs = [finished(live) for live in lives]
    assert sum(steps_taken) == runs[0].steps
    assert all(space.runs.entries()[0].id == runs[0].id for space in spaces)
    assert same_run(runs[-1], train(sample, name.config))


def test_a_run_seen_before_is_there_at_once_with_its_true_time(space, other_space, sample):
    first = finished(space.train(sample, named(sample)))
    del space  # nobody holds its trainer any more
    again = other_space.train(sample, named(sample))
    assert again.state is State.ENDED and again.result.seconds == first.seconds > 0


def test_runs_on_a_visitors_data_never_leave_them(space, other_space, fruit_csv, steps_taken):
    data = load_dataset(fruit_csv, target="kind")
    runs = [finished(each.train(data, named(data))) for each in (space, other_space, space)]
    assert sum(steps_taken) == 2 * runs[0].steps and runs[0] is runs[2] is not runs[1]


@pytest.mark.parametrize("command", ["pause", "stop"])
def test_a_visitor_halts_in_a_replay_with_the_model_of_that_step(
    space, other_space, sample, command
):
    name = named(sample, epochs=4)
    whole = finished(other_space.train(sample, name))
    live = space.train(sample, name, seconds=20 * PATIENCE)
    until(live, lambda: live.state is State.TRAINING)
    getattr(live, command)()
    run = until(live, lambda: live.state is not State.TRAINING).result
    trainer = Trainer(sample, name.config)
    while trainer.steps < run.steps:
        trainer.advance(run.steps - trainer.steps)
    assert 0 < run.steps < whole.steps and (run.weight == trainer.result().weight).all()
    assert run.train["accuracy"] == pytest.approx(accuracy_on_training_set(run, sample), abs=2e-4)


@pytest.mark.parametrize("slow", [0, 1000])
def test_one_visitors_stop_leaves_the_other_training(space, other_space, sample, monkeypatch, slow):
    monkeypatch.setattr(shared_run, "SLOW", slow)
    name = named(sample, epochs=9000, batch_size=4)
    ann, bob = (each.train(sample, name) for each in (space, other_space))
    until(ann, lambda: ann.state is State.TRAINING).stop()
    stopped = finished(ann)
    until(bob, lambda: bob.result and bob.result.steps > stopped.steps)
    assert (stopped.status, bob.state) == ("stopped", State.TRAINING)
    bob.cancel()


def test_a_link_to_a_stopped_run_gives_that_run(space, other_space, sample):
    live = paused_after(space.train(sample, named(sample), paused=True), 5)
    live.stop()
    name = RunName.of(finished(live))
    assert finished(other_space.train(sample, name)).id == live.result.id and name.stopped_at == 5


@pytest.mark.parametrize("from_memory", [False, True])
def test_a_steered_run_is_the_run_that_its_settings_name(space, sample, from_memory):
    old = space.train(sample, named(sample), paused=not from_memory)
    run = finished(old) if from_memory else paused_after(old, 9).result
    name = RunName(steered(run.config, run.steps, lr=0.02, epochs=3))
    live = space.train(sample, name, after=(run, None if from_memory else old))
    assert same_run(finished(live), train(sample, name.config))
    assert old.wait(PATIENCE) and space.runs.count() == 1 + from_memory


def test_prefetched_runs_are_ready_but_in_no_history(space, sample, steps_taken):
    names = [named(sample, lr=lr) for lr in (0.2, 0.07)]
    finished(space.prefetch(sample, [name.config for name in names], lambda: True))
    assert not space.runs.count()
    assert [space.train(sample, name).state for name in names] == [State.ENDED] * 2

    steps_taken.clear()
    finished(space.prefetch(sample, [named(sample, lr=0.3).config], wanted=lambda: False))
    assert not steps_taken


def test_a_run_outlasts_one_of_two_tabs(space, sample):
    live = paused_after(space.train(sample, named(sample), paused=True), 1)
    assert space.train(sample, named(sample)) is live
    tabs = [Tab("ann"), Tab("ann")]
    for tab in tabs:
        tab.listener = lambda urgent: None
        live.watch(tab)
    space.leave(live, tabs[0])
    assert live.active
    space.leave(live, tabs[1])
    assert space.runs.entry(finished(live).id).status == "stopped"


def test_a_stopped_link_is_exact_beside_a_slow_run_that_went_further(
    space, other_space, sample, monkeypatch
):
    monkeypatch.setattr(shared_run, "SLOW", 0)
    whole = space.train(sample, named(sample))
    assert finished(whole).steps > 5
    assert finished(other_space.train(sample, named(sample)._replace(stopped_at=5))).steps == 5


def test_a_superseded_rerun_leaves_the_newer_pages_feeds_alone():
    tab, feed = Tab("ann"), Feed(dict)
    tab.begin_rerun()
    with ThreadPoolExecutor() as pool:
        pool.submit(
            lambda: (tab.begin_rerun(), tab.set_feed("new", feed), tab.end_rerun())
        ).result()
    tab.set_feed("old", feed)
    tab.end_rerun()
    assert list(tab.feeds) == ["new"]


def test_exact_fits_on_every_worker_take_turns_with_a_plain_run(resources, tmp_path, sample):
    spaces = [Workspace(resources, tmp_path / str(n)) for n in range(4)]
    names = [named(sample, optimizer="exact", weight_decay=n * 1e-7) for n in (1, 2, 3)]
    fits = [space.train(sample, name) for space, name in zip(spaces, names, strict=False)]
    finished(spaces[3].train(sample, named(sample, epochs=1)))
    assert all(fit.active for fit in fits)
    for fit in fits:
        fit.stop()
    assert all(fit.wait(PATIENCE) and not fit.error for fit in fits)
