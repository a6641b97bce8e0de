"""What the server's tests do to live runs."""

from softmax_core import TrainConfig
from softmax_core.training.plan import resolve
from softmax_core.training.run_name import RunName
from softmax_ui.server.live_run import State

PATIENCE = 60  # seconds: only a hang should ever use them up


def named(data, **settings):
    return RunName(resolve(TrainConfig(**{"epochs": 2, "optimizer": "sgd", **settings}), data))


def finished(live):
    assert live.wait(PATIENCE) and not live.error
    return live.result


def until(live, condition):
    assert live.scheduler.wait_for(condition, PATIENCE)
    return live


def paused_after(live, steps):
    for _ in range(steps):
        live.step()
    return until(live, lambda: live.state is State.PAUSED and live.result.steps >= steps)
