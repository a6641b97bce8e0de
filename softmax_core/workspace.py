"""Everything that is one visitor's. It outlives pages, reloads and dropped connections."""

import threading

from softmax_core.data.dataset import Dataset
from softmax_core.settings import TrainConfig
from softmax_core.training.jobs import Scheduler
from softmax_core.training.live import LiveRun
from softmax_core.training.run import Run

MOST_LIVE = 8  # data sets whose latest run is held in memory


class Workspace:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._lock = threading.Lock()  # two tabs may act at once
        # Both by data set, so that a page never shows one set's model beside another's samples.
        self.live: dict[str, LiveRun] = {}
        self.previous: dict[str, Run] = {}

    def train(
        self, dataset: Dataset, config: TrainConfig, *, seconds: float = 0.0, paused: bool = False
    ) -> LiveRun:
        """Start a run in place of this data set's last one. Asking twice starts it once."""
        with self._lock:
            if last := self.live.get(dataset.name):
                if last.active and last.config == config:
                    return last
                last.stop()
                if last.result and last.result.steps:
                    self.previous[dataset.name] = last.result
                del self.live[dataset.name]
            if len(self.live) == MOST_LIVE:
                oldest = next(iter(self.live))
                self.live.pop(oldest).stop()
                self.previous.pop(oldest, None)
            live = self.live[dataset.name] = LiveRun(dataset, config, seconds)
            live.paused = paused
            self._scheduler.submit(live, owner=self)
            return live
