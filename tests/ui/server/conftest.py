import pytest

from softmax_ui.server.memory import Memory
from softmax_ui.server.shared_run import SharedRuns
from softmax_ui.server.workspace import Resources, Workspace


@pytest.fixture
def resources(scheduler):
    memory = Memory(500_000_000)
    return Resources(scheduler, memory, SharedRuns(memory))


@pytest.fixture
def space(resources, tmp_path):
    return Workspace(resources, tmp_path / "space")


@pytest.fixture
def other_space(resources, tmp_path):
    return Workspace(resources, tmp_path / "other")
