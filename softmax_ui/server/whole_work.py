"""All of a workspace's runs and data sets, taken out as one file or brought in from one."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple, TypeVar

import pandas as pd

from softmax_core.data.dataset import Dataset
from softmax_core.errors import DamageError, LabError
from softmax_core.export.spreadsheets import safe_csv
from softmax_core.progress import Progress, Work
from softmax_core.storage.runs import Entry
from softmax_core.storage.work_file import read_work, work_bytes
from softmax_core.training.run import Run
from softmax_ui.server.workspace import Workspace

T = TypeVar("T")

MAX_LEFT_OUT = 20  # then the file is given up, as many runs can name one costly, damaged part


class Opened(NamedTuple):
    runs: int
    datasets: int
    left_out: list[tuple[str, str]]  # each name, with the reason
    known: int = 0  # how many of the runs and data sets were here already


def take_out(workspace: Workspace) -> bytes:
    entries = workspace.runs.entries()[::-1]  # so that the latest is opened last, and stays so

    def runs() -> Iterator[tuple[str, Run]]:
        for entry in entries:
            with suppress(DamageError):  # which must not hold back the rest
                if run := workspace.runs.as_stored(entry.id):
                    yield entry.name, run

    uploads = workspace.uploads()[::-1]
    datasets = ((upload.title, workspace.upload_bytes(upload.name)) for upload in uploads)
    return work_bytes(datasets, runs(), _summary(entries))


def _summary(entries: list[Entry]) -> bytes:
    def row(entry: Entry) -> dict:
        when = f"{datetime.fromtimestamp(entry.saved, UTC):%Y-%m-%d %H:%M}" if entry.saved else ""
        about = {
            "name": entry.name,
            "data": entry.title,
            "status": entry.status,
            "time (UTC)": when,
        }
        scores = {f"test {name}": value for name, value in (entry.test or {}).items()}
        return {"id": entry.id, **about, "saved": entry.kept, **scores}

    return safe_csv(pd.DataFrame(map(row, entries))) if entries else b""


def bring_in(workspace: Workspace, content: bytes, name: str, prefix: str = "") -> Work[Opened]:
    """Every run is saved, as recent ones would push out the visitor's own. Nothing is replaced."""
    items = read_work(content, name, workspace.limits)
    runs = datasets = known = 0
    left_out: list[tuple[str, str]] = []
    for done, item in enumerate(items):
        yield Progress(f"Opening {name}", done / len(items))
        so_far = f"Only {runs + datasets:,} of the {len(items):,} runs and data sets"
        try:
            found = item.read()
        except LabError as error:
            left_out.append((item.name, str(error)))
            if len(left_out) > MAX_LEFT_OUT:
                raise LabError(f"{so_far} were opened, as too many failed. {error}") from None
            continue
        if isinstance(found, Dataset):
            key, dataset = found.name, _own_copy(workspace.upload, found.name)
            workspace.add_dataset(dataset or found)
            datasets, known = datasets + 1, known + bool(dataset)
        else:
            key, run = found.id, _own_copy(workspace.runs.find, found.id)
            workspace.runs.add(run or found, keep=True, name=prefix + item.name)
            runs, known = runs + 1, known + bool(run)
        if full := workspace.save_error(key):
            raise LabError(f"{so_far} fitted. {full}")
    return Opened(runs, datasets, left_out, known)


def _own_copy(find: Callable[[str], T | None], key: str) -> T | None:
    """None if it is damaged too, so that the file mends it."""
    with suppress(LabError):
        return find(key)
    return None
