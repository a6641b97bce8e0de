"""Numba is needed only by the fused engine, and its cache is only ever a saving."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT, STORED

KERNEL = """
import numpy as np
from softmax_core.engines.fused import kernel, loop
from softmax_core.engines.samples import Samples
samples = Samples(np.full((1, 1), 255, np.uint8), np.zeros(1), np.zeros(1, np.int64))
for _ in range(2):
    output = kernel.layer_outputs(samples, np.full((1, 1), 3.0), np.ones(1)).item()
print(round(output), len(loop._compiled_loop.stats.cache_hits))
"""


def python(script, folder=ROOT, **env):
    env = {**os.environ, "PYTHONPATH": str(folder), **env}
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, env=env, text=True)


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    unneeded = shutil.ignore_patterns("__pycache__", "*.gz")
    shutil.copytree(ROOT / "softmax_core", tmp_path / "softmax_core", ignore=unneeded)
    return tmp_path


def test_the_cache_is_used_until_any_file_of_the_kernel_changes(install):
    assert [python(KERNEL, install).split() for _ in range(2)] == [["4", "0"], ["4", "1"]]
    products = install / "softmax_core/engines/fused/products.py"
    products.write_bytes(products.read_bytes().replace(b"* data.scale", b"* data.scale * 2"))
    assert python(KERNEL, install).split() == ["7", "0"]


def test_nowhere_to_write_the_cache_costs_only_a_compile(install):
    # A file where the folder should be stops even root, which ignores permissions.
    (blocked := install / "softmax_core/engines/fused/__pycache__").touch()
    assert python(KERNEL, install, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == "4"


def test_a_full_disk_costs_only_a_compile(install):
    pytest.importorskip("resource")
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert python(no_room + KERNEL, install, PYTHONDONTWRITEBYTECODE="1")[0] == "4"
    assert not list(install.rglob("*.nbc"))


def test_the_torch_engine_and_predict_work_without_numba():
    script = f"""
import sys
sys.modules["numba"] = sys.modules["llvmlite"] = None
import pytest
from softmax_core import LabError, TrainConfig, load_dataset, load_model, predict, train
data = load_dataset("fashion-mnist-sample")
assert train(data, TrainConfig(engine="torch", epochs=2)).test["accuracy"] > 0.6
with pytest.raises(LabError, match="numba.*Choose the torch engine"):
    train(data)
print(predict(load_model({str(STORED / "images.safetensors")!r}), [{str(STORED / "boot.png")!r}]))
"""
    assert "'label': 'Ankle boot'" in python(script)
