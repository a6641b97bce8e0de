"""The run that a tab shows for one data set, and those that it showed before."""

from dataclasses import dataclass, field

from softmax_core.data.dataset import Dataset
from softmax_core.settings import TrainConfig
from softmax_core.training.run import Run
from softmax_core.training.run_name import RunName
from softmax_ui.server.live_run import LiveRun, State
from softmax_ui.server.scheduler import Job
from softmax_ui.server.workspace import Workspace

MAX_GHOSTS = 3


def _ended(each: Run | LiveRun) -> Run | None:
    run = each if isinstance(each, Run) else each.result
    return run if run and run.steps and run.status != "running" else None


@dataclass
class Shown:
    asked: RunName | None = None  # with neither of the next two, a link's run, not yet trained
    live: LiveRun | None = None
    stored: Run | None = None
    before: list[Run | LiveRun] = field(default_factory=list)  # latest first
    sliders: dict = field(default_factory=dict)  # for when the tab comes back to this data set
    sliders_seen: TrainConfig | None = None  # by Instant mode, which acts when they change
    prefetch: Job | None = None

    @property
    def run(self) -> Run | None:
        return self.live.result if self.live else self.stored

    @property
    def state(self) -> State | None:
        return self.live.state if self.live else State.ENDED if self.stored else None

    @property
    def ended_run(self) -> Run | None:
        return self.run if self.state is State.ENDED else None

    @property
    def name(self) -> RunName | None:
        if run := self.ended_run:
            return RunName.of(run) if run.steps else None
        return self.asked

    def ghosts(self, dataset: Dataset) -> list[Run]:
        """A run that was replaced on its way becomes one once it has stopped."""
        name, ended = self.name, {run.id: run for run in map(_ended, self.before) if run}
        others = (run for run in ended.values() if not (name and name.is_of(run, dataset)))
        return list(others)[:MAX_GHOSTS]

    def replace(
        self, name: RunName | None, live: LiveRun | None = None, stored: Run | None = None
    ) -> None:
        if old := self.ended_run or self.live:
            kept = (each for each in self.before if _ended(each) or not getattr(each, "done", 0))
            self.before = [old, *kept][: 3 * MAX_GHOSTS]  # there may be repeats among them
        self.asked, self.live, self.stored = name, live, stored

    def release(self) -> None:
        """While another data set is on show, hold only runs: a trainer would hold their data."""
        if self.live and self.live.done:
            self.live, self.stored = None, self.ended_run
        self.before = [run for run in map(_ended, self.before) if run]
        self.prefetch = None

    def refresh(self, workspace: Workspace, dataset: Dataset) -> None:
        """Let go of runs that were deleted, and look for one that is only named."""

        def deleted(each: Run | LiveRun) -> bool:
            run = _ended(each)
            return bool(run and getattr(each, "done", True) and workspace.runs.is_deleted(run.id))

        if (current := self.live or self.stored) and deleted(current):
            self.replace(None)
        self.before = [each for each in self.before if not deleted(each)]
        if self.asked and not self.state:
            self.live = workspace.active_run(dataset, self.asked)
            self.stored = None if self.live else workspace.runs.named(dataset, self.asked)

    @classmethod
    def at_first(cls, workspace: Workspace, dataset: Dataset) -> "Shown":
        """A new tab finds the run that is under way, and has the latest ones for ghosts."""
        live = workspace.active_run(dataset)
        before: list = workspace.runs.latest(dataset, MAX_GHOSTS + 1)
        return cls(live.name if live else None, live, before=before)
