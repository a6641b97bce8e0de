"""`scripts/install.py` with the real venv and pip, on a tiny project and indexes on loopback."""

import os
import shutil
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scripts import install
from tests.support import ROOT, zipped

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""
BACKEND = """
import shutil
def build_editable(folder, *_, **__):
    shutil.copy("lab-1-py3-none-any.whl", folder)
    return "lab-1-py3-none-any.whl"
"""


def write_wheel(folder, name, version, metadata=""):
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": "",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}-{version}-py3-none-any.whl").write_bytes(zipped(files))


@pytest.fixture
def indexes(tmp_path):
    """The URL above /pypi, whose torch needs CUDA, and /cpu, whose torch does not."""
    folder = tmp_path / "indexes"
    for version in ("2.4", "2.5"):
        write_wheel(folder / "pypi/torch", "torch", version, "Requires-Dist: cuda\n")
        write_wheel(folder / "cpu/torch", "torch", f"{version}+cpu")
    for name in ("cuda", "linter"):
        write_wheel(folder / "pypi" / name, name, "1")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def project(tmp_path, indexes, monkeypatch):
    folder = tmp_path / "a project"
    write_wheel(folder, "lab", "1", "Provides-Extra: dev\nRequires-Dist: linter; extra == 'dev'\n")
    (folder / "pyproject.toml").write_text(PYPROJECT)
    (folder / "backend.py").write_text(BACKEND)
    (folder / "requirements.txt").write_text("torch>=2.4\n")
    (folder / "scripts").mkdir()
    shutil.copy(install.__file__, folder / "scripts")
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
    monkeypatch.setenv("PIP_INDEX_URL", f"{indexes}/pypi")
    monkeypatch.setenv("TORCH_INDEX_URL", f"{indexes}/cpu")
    return folder


def set_up(project, *arguments):
    command = [sys.executable, project / "scripts/install.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def installed(venv):
    found = {path.stem for path in venv.rglob("site-packages/*.dist-info")}
    return {name for name in found if not name.startswith(("pip-", "setuptools-"))}


def test_the_cpu_build_is_taken_and_tools_only_when_asked_for(project):
    assert set_up(project).returncode == 0
    assert installed(project / ".venv") == {"lab-1", "torch-2.5+cpu"}
    assert set_up(project, "dev").returncode == 0
    assert installed(project / ".venv") == {"lab-1", "torch-2.5+cpu", "linter-1"}
    assert set_up(project).stdout == set_up(project, "dev").stdout == ""

    (project / "requirements.txt").write_text("torch>=2.4\nabsent>=1\n")
    for _ in range(2):  # a failure is not taken for done
        failed = set_up(project)
        assert failed.returncode == 1 and "could not be installed" in failed.stderr


def test_a_broken_venv_is_replaced_and_the_usual_index_is_enough(project, indexes, monkeypatch):
    monkeypatch.setenv("TORCH_INDEX_URL", f"{indexes}/nothing")
    (leftover := project / ".venv-oldest/leftover").mkdir(parents=True)
    assert set_up(project, "--oldest").returncode == 0
    assert installed(leftover.parent) == {"lab-1", "torch-2.4", "cuda-1"}
    assert not leftover.exists()


def test_another_pythons_venv_is_replaced(tmp_path, monkeypatch):
    install.ensure_venv(tmp_path)
    (leftover := tmp_path / "leftover").touch()
    install.ensure_venv(tmp_path)
    assert leftover.exists()
    monkeypatch.setattr(sys, "version", "3.99.0 (main)")
    install.ensure_venv(tmp_path)
    assert not leftover.exists()


def test_an_old_python_is_told_which_is_needed(monkeypatch):
    ours = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needed = ours["requires-python"].removeprefix(">=")
    with monkeypatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr(sys, "version_info", (3, 9, 6))
        install.check_python()
    assert f"needs Python {needed} or later" in str(stopped.value)


@pytest.mark.parametrize(
    ("platform", "driver", "ci", "takes_cpu_build"),
    [
        ("linux", None, "", True),
        ("linux", "/usr/bin/nvidia-smi", "", False),
        ("linux", None, "true", False),
        ("darwin", None, "", False),
        ("win32", None, "", False),
    ],
)
def test_when_pytorchs_own_index_is_tried(platform, driver, ci, takes_cpu_build, monkeypatch):
    monkeypatch.delenv("TORCH_INDEX_URL", raising=False)
    monkeypatch.setenv("CI", ci)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(shutil, "which", {"nvidia-smi": driver}.get)
        index = install.torch_index()
    assert index == (install.TORCH_CPU_INDEX if takes_cpu_build else "")
