"""Build .venv, or bring it up to date, and install Softmax Lab in it.

Any Python 3.6 or later can run this file, so that one too old for the app is told so.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
OLDEST_PYTHON = (3, 11)
TORCH_CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def check_python() -> None:
    if sys.version_info < OLDEST_PYTHON:
        needed, found = ".".join(map(str, OLDEST_PYTHON)), sys.version.split()[0]
        sys.exit(
            f"Softmax Lab needs Python {needed} or later, and {sys.executable} is {found}.\n"
            "Install a newer one from https://www.python.org/downloads/ and name it, "
            "as in: make run PYTHON=python3.13"
        )


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def holds(venv: Path, condition: str) -> bool:
    """Whether the environment's Python starts, and finds this expression true."""
    code = f"import sys; from importlib.util import find_spec; sys.exit(not ({condition}))"
    command = [str(python_in(venv)), "-I", "-c", code]
    return python_in(venv).exists() and subprocess.call(command, stderr=subprocess.DEVNULL) == 0


def ensure_venv(venv: Path) -> None:
    """Start afresh if it is broken or another Python's: `venv` alone keeps the old interpreter."""
    if holds(venv, f"sys.version == {sys.version!r} and find_spec('pip')"):
        return
    print(f"Building {venv.name} with Python {sys.version.split()[0]}.", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", "--clear", venv]):
        sys.exit(f"Python could not build {venv}. The reason is above.")


def torch_index() -> str:
    """Where to look for PyTorch first, if anywhere. PyPI's build for Linux brings all of CUDA."""
    has_no_use_for_cuda = sys.platform == "linux" and not shutil.which("nvidia-smi")
    default = TORCH_CPU_INDEX if has_no_use_for_cuda and not os.environ.get("CI") else ""
    return os.environ.get("TORCH_INDEX_URL", default)


def pip_install(venv: Path, *arguments: str) -> bool:
    # Wheels only: a missing one is then named at once, and not after a failed compilation.
    pip = [str(python_in(venv)), "-m", "pip", "install", "--only-binary=:all:"]
    return subprocess.call([*pip, *arguments], cwd=ROOT) == 0


def install(venv: Path, extra: str, oldest: bool) -> None:
    requirements = (ROOT / "requirements.txt").read_text(encoding="utf-8")
    if oldest:
        requirements = requirements.replace(">=", "==")
    # Each stamp holds what was asked for when that part was last installed.
    wanted = requirements + (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    stamp = venv / (f".ready-{extra}" if extra else ".ready")
    if stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return

    if torch_index() and not holds(venv, "find_spec('torch')"):
        torch = [line for line in requirements.split() if line.startswith("torch")]
        briefly = ["--retries=1", "--timeout=10"]
        if not pip_install(venv, "--no-deps", f"--index-url={torch_index()}", *briefly, *torch):
            print(f"{torch_index()} gave no PyTorch, so the usual build is taken.", flush=True)
    if not pip_install(venv, "--editable", f".[{extra}]" if extra else ".", *requirements.split()):
        sys.exit(
            "The packages could not be installed. Check the network, and that docs/install.md "
            f"lists this platform and Python {sys.version.split()[0]}. Then try again."
        )
    for done in {stamp, venv / ".ready"}:
        done.write_text(wanted, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extra", nargs="?", choices=["dev", "bench"], help="further tools")
    parser.add_argument("--oldest", action="store_true", help="oldest versions, in .venv-oldest")
    args = parser.parse_args()
    check_python()
    venv = ROOT / (".venv-oldest" if args.oldest else ".venv")
    ensure_venv(venv)
    install(venv, args.extra, args.oldest)


if __name__ == "__main__":
    main()
