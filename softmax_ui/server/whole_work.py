"""All of a workspace's runs and data sets, taken out as one file or brought in from one."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import pandas as pd

from softmax_core.data.dataset import Dataset
from softmax_core.errors import DamageError, LabError
from softmax_core.export.spreadsheets import safe_csv
from softmax_core.progress import Progress, Work
from softmax_core.storage.runs import Entry
from softmax_core.storage.work_file import read_work, work_bytes
from softmax_core.training.run import Run
from softmax_ui.server.workspace import Workspace


class Opened(NamedTuple):
    runs: int
    datasets: int
    left_out: dict[str, str]  # each with the reason


def take_out(workspace: Workspace) -> bytes:
    entries = workspace.runs.entries()[::-1]  # so that the latest is opened last, and stays so

    def runs() -> Iterator[tuple[str, Run]]:
        for entry in entries:
            with suppress(DamageError):  # which must not hold back the rest
                if run := workspace.runs.find(entry.id):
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
    known = {upload.name for upload in workspace.uploads() if upload.samples}
    runs, datasets, left_out = 0, 0, {}
    for done, item in enumerate(items):
        yield Progress(f"Opening {name}", done / len(items))
        try:
            found = item.read()
        except LabError as error:
            left_out[item.name] = str(error)
            continue
        if isinstance(found, Dataset):
            key, datasets = found.name, datasets + 1
            if key not in known:
                workspace.add_dataset(found)
        else:
            key, runs = found.id, runs + 1
            here = workspace.runs.find(key)
            workspace.runs.add(here or found, keep=True, name=prefix + item.name)
        if full := workspace.save_error(key):
            raise LabError(f"Only {done:,} of the {len(items):,} runs and data sets fitted. {full}")
    return Opened(runs, datasets, left_out)
