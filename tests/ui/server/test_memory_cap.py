import subprocess
import sys

import pytest

from tests.support import ROOT

CROWD = """
import pathlib, resource, sys
import numpy as np, pandas as pd, psutil
from softmax_core import load_dataset
from softmax_ui.server.app_server import services

def upload(n):
    cells = np.random.default_rng(n).integers(0, 100, (4000, 10))
    frame = ("c" + pd.DataFrame(cells).astype(str)).add_prefix("x").assign(x9=cells[:, 9] % 2)
    frame.to_csv(path := pathlib.Path(sys.argv[1], "table.csv"), index=False)
    workspace = services().visitors.workspace(str(n))
    workspace.add_dataset(data := load_dataset(path, target="x9"))
    assert not workspace.save_error(data.name)
    return workspace, data.name, data.nbytes

kept = [upload(0)]
cap = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
kept += [upload(n) for n in range(1, 40)]
assert sum(size for *_, size in kept) > 1_000_000_000
assert all(len(workspace.upload(name).train) for workspace, name, _ in kept[:3])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_forty_tables_of_categories_fit_in_a_small_budget(tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTMAX_LAB_MEMORY_MB", "300")
    monkeypatch.setenv("SOFTMAX_LAB_DISK_MB", "20")
    subprocess.run([sys.executable, "-c", CROWD, tmp_path], cwd=ROOT, check=True)
