import json
import subprocess
import sys

import pytest

from tests.fuzzing import READERS
from tests.support import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize("reader", READERS)
def test_every_input_gives_a_result_or_a_clear_refusal(reader):
    command = [sys.executable, "-m", "tests.fuzzing", reader]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    outcomes = json.loads(done.stdout)
    assert outcomes["read"] > 20 and outcomes["refused"] > 20
