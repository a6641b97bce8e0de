import os

import pytest
from hypothesis import settings

from softmax_core import load_dataset
from softmax_core.data.builtin import fetch, sources
from softmax_ui.server.scheduler import Scheduler
from tests.support import fruit_table, need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test touches the user's files or a real mirror."""
    monkeypatch.setenv("SOFTMAX_LAB_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    for name in ("DATA", "SHARED", "TOKEN"):  # set, so that a launcher's change is undone too
        monkeypatch.setenv(f"SOFTMAX_LAB_{name}", "")
    monkeypatch.setattr(fetch, "TORCHVISION_ROOTS", ())
    monkeypatch.setattr(sources.Source, "mirrors", lambda source: [])


@pytest.fixture(scope="session")
def sample():
    return load_dataset("fashion-mnist-sample")


@pytest.fixture(scope="session")
def fashion(tmp_path_factory):
    need((fetch.SYSTEM_FOLDER / "fashion-mnist").is_dir(), "Debian's dataset-fashion-mnist")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "SOFTMAX_LAB_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setattr(sources.Source, "mirrors", lambda source: [])
        return load_dataset("fashion-mnist")


@pytest.fixture
def fruit_csv(tmp_path):
    fruit_table().to_csv(tmp_path / "fruit.csv", index=False)
    return tmp_path / "fruit.csv"


@pytest.fixture
def scheduler():
    scheduler = Scheduler(3)
    yield scheduler
    scheduler.close()
