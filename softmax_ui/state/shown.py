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


@dataclass
class Shown:
    asked: RunName | None = None  # with neither of the next two, a link's run, not yet trained
    live: LiveRun | None = None
    stored: Run | None = None
    before: list[Run] = field(default_factory=list)  # latest first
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
        return RunName.of(run) if (run := self.ended_run) else self.asked

    def ghosts(self, dataset: Dataset) -> list[Run]:
        name = self.name
        return [run for run in self.before if not (name and name.is_of(run, dataset))][:MAX_GHOSTS]

    def replace(
        self, name: RunName | None, live: LiveRun | None = None, stored: Run | None = None
    ) -> None:
        in_passing = self.live and self.state is State.TRAINING and not self.live.seconds
        if (old := self.run) and old.steps and not in_passing:
            self.before = [old, *(run for run in self.before if run.id != old.id)][: MAX_GHOSTS + 1]
        self.asked, self.live, self.stored = name, live, stored

    def refresh(self, workspace: Workspace, dataset: Dataset) -> None:
        """Let go of runs that were deleted, and look for one that is only named."""
        deleted, saving = workspace.runs.deleted, self.live and not self.live.done
        if (run := self.ended_run) and run.id in deleted and not saving:
            self.replace(None)
        self.before = [run for run in self.before if run.id not in deleted]
        if self.asked and not self.state:
            self.live = workspace.active_run(dataset, self.asked)
            self.stored = None if self.live else workspace.runs.named(dataset, self.asked)

    @classmethod
    def at_first(cls, workspace: Workspace, dataset: Dataset) -> "Shown":
        """A new tab finds the run that is under way, and has the latest ones for ghosts."""
        live = workspace.active_run(dataset)
        before = workspace.runs.latest(dataset, MAX_GHOSTS + 1)
        return cls(live.name if live else None, live, before=before)
