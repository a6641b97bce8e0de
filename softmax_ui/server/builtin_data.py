"""The built-in data sets that a server has loaded or is downloading, shared by all its visitors."""

import threading

from softmax_core.data.builtin.mnist import fetch_builtin, find_builtin
from softmax_core.data.builtin.sources import SOURCES
from softmax_core.data.dataset import Dataset
from softmax_ui.server.scheduler import Job, Scheduler


class BuiltinData:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._found: dict[str, Dataset] = {}
        self.downloads: dict[str, Job[Dataset]] = {}
        self._scheduler = Scheduler(len(SOURCES))  # its own, as a slow mirror holds up a thread

    def find(self, name: str) -> Dataset | None:
        """The data set if it is on this machine."""
        if name not in self._found:
            with self._lock:
                if name in self.downloads:
                    return self.downloads[name].result
                if name not in self._found and (dataset := find_builtin(name)):
                    self._found[name] = dataset
        return self._found.get(name)

    def get(self, name: str) -> Dataset | None:
        """The same, but if it is not here its download starts, once, in the background."""
        if dataset := self.find(name):
            return dataset
        with self._lock:
            if name not in self.downloads:
                self.downloads[name] = Job(fetch_builtin(name))
                self._scheduler.submit(self.downloads[name], owner=name)
        return None

    def retry(self, name: str) -> None:
        """Forget a failed download, so that the next `get` looks again."""
        with self._lock:
            if name in self.downloads and self.downloads[name].error:
                del self.downloads[name]
