"""Adding a setting or an optimizer takes one entry, and disturbs nothing that is stored."""

from dataclasses import dataclass

import numpy as np
import pytest

from softmax_core import LabError, TrainConfig, load_model, settings, train
from softmax_core.engines import OPTIMIZERS, Optimizer
from softmax_core.settings import SETTINGS, declare, declared
from softmax_core.storage import model_file
from softmax_core.storage.container import pack, unpack
from tests.support import STORED, random_data


@dataclass(frozen=True, kw_only=True)
class Extended(TrainConfig):
    nesterov: bool = declare("Nesterov", False, "")
    smoothing: float = declare("Smoothing", 0.0, "", limits=(0, 1), per_data=True)


def test_new_settings_leave_old_files_whole_and_their_ids_unchanged(monkeypatch):
    before = load_model(STORED / "table.safetensors")
    old_id = before.id
    for name in ("nesterov", "smoothing"):
        monkeypatch.setitem(settings.SETTINGS, name, declared(Extended)[name])
        monkeypatch.setitem(settings.DEFAULTS, name, SETTINGS[name].default)
    monkeypatch.setattr(model_file, "TrainConfig", Extended)
    after = load_model(STORED / "table.safetensors")
    assert (after.id, after.config.nesterov, after.config.smoothing) == (old_id, False, 0)
    assert Extended(**before.config.to_record(), nesterov=True).to_record()["nesterov"] is True


@pytest.mark.parametrize("bad", [0, 1, "true"])
def test_a_boolean_setting_takes_only_booleans(bad):
    assert Extended(nesterov=True).nesterov is True
    with pytest.raises(LabError, match="true or false"):
        Extended(nesterov=bad)


def test_a_file_that_lacks_a_first_setting_is_damaged():
    record, arrays = unpack("model", (STORED / "table.safetensors").read_bytes(), "m")
    del record["config"]["lr"]
    with pytest.raises(LabError, match="damaged"):
        model_file.read_model(pack("model", record, arrays), "m")


def test_a_new_optimizer_is_one_entry(monkeypatch):
    entry = Optimizer("Adagrad", {"torch": "torch:TorchEngine"}, "Adagrad", ignores=("momentum",))
    monkeypatch.setitem(OPTIMIZERS, "adagrad", entry)
    monkeypatch.setitem(vars(SETTINGS["optimizer"]), "choices", tuple(OPTIMIZERS))
    run = train(random_data(), TrainConfig(optimizer="adagrad", epochs=1, lr=0.25, momentum=0.9))
    assert (run.config.engine, run.config.momentum) == ("torch", 0)
    # Adagrad's first step moves every weight by the learning rate.
    np.testing.assert_allclose(abs(run.weight - run.snapshots[0].weight), 0.25, rtol=1e-4)
