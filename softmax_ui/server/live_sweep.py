"""A sweep that runs in the background."""

from softmax_core.engines.cores import CORES
from softmax_core.training.sweep import Sweep
from softmax_ui.server.scheduler import Job


class LiveSweep:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        # A job to a core, rather than to a run, so that cells finish one by one.
        self.jobs = [Job(sweep.work()) for _ in range(CORES)]

    def cancel(self) -> None:
        for job in self.jobs:
            job.cancel()

    def wait(self, timeout: float | None = None) -> bool:
        return all(job.wait(timeout) for job in self.jobs)

    @property
    def done(self) -> bool:
        return all(job.done for job in self.jobs)

    @property
    def error(self) -> str:
        return next((job.error for job in self.jobs if job.error), "")
