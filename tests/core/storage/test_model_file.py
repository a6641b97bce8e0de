from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

from softmax_core import LabError, TrainConfig, load_dataset, load_model, predict, save_model, train
from softmax_core.storage import container, model_file
from softmax_core.storage.container import pack, unpack
from softmax_core.storage.model_file import model_bytes, read_model
from tests.support import few_images, png, random_data, same_run


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(run):
        save_model(run, tmp_path / "model.safetensors")
        return load_model(tmp_path / "model.safetensors")

    return through_a_file


@pytest.fixture(scope="module")
def content():
    return model_bytes(train(random_data(), TrainConfig(epochs=2)))


@pytest.mark.parametrize(
    "settings", [{}, {"features": "patches"}, {"optimizer": "exact", "weight_decay": 1}], ids=str
)
def test_a_loaded_image_model_gives_the_trained_ones_probabilities(
    sample, reloaded, tmp_path, settings
):
    data = few_images(sample)
    run = train(data, TrainConfig(epochs=2, batch_size=20, **settings))
    loaded = reloaded(run)
    assert same_run(loaded, run) and loaded.id == run.id and loaded.weight.dtype == run.weight.dtype

    images, files = data.test.inputs[:20], [tmp_path / f"{i}.png" for i in range(20)]
    for image, file in zip(images, files, strict=True):
        file.write_bytes(png(image[0]))
    expected = run.model(torch.tensor(images) / 255).softmax(1).detach().numpy()
    found = [list(record["probabilities"].values()) for record in predict(loaded, files)]
    np.testing.assert_allclose(found, expected, atol=1e-4)
    run.model.load_state_dict(safetensors.torch.load(model_bytes(run)))  # strict about the names


@pytest.mark.parametrize("optimizer", ["sgd", "exact"])
@pytest.mark.parametrize("target", ["kind", "price"])
def test_a_loaded_table_model_gives_the_same_answers(fruit_csv, reloaded, target, optimizer):
    data = load_dataset(fruit_csv, target=target)
    run = train(data, TrainConfig(optimizer=optimizer, epochs=5))
    records = predict(reloaded(run), fruit_csv)
    assert records == predict(run, fruit_csv)
    tested = [records[row - 2] for row in data.test.originals.index]
    if target == "kind":
        right = data.test.originals["kind"] == [record["label"] for record in tested]
        assert right.mean() == run.test["accuracy"]
    else:
        errors = data.test.targets - [record["value"] for record in tested]
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(run.test["rmse"], abs=1e-6)


def test_a_diverged_run_can_be_saved(reloaded):
    run = train(random_data(classes=0), TrainConfig(lr=1e6, batch_size=2))
    assert reloaded(run).status == "diverged" and reloaded(run).curve == run.curve


def test_any_changed_byte_is_noticed(content):
    for at in range(len(content)):
        with pytest.raises(LabError):
            read_model(content[:at] + bytes([content[at] ^ 0x40]) + content[at + 1 :], "m")


def test_a_cut_file_is_called_damaged(content):
    with pytest.raises(LabError, match=r"m\.safetensors is damaged or incomplete"):
        read_model(content[:-1], "m.safetensors")


@pytest.mark.parametrize(
    "foreign",
    [b"", b"x,y\n1,2\n", safetensors.numpy.save({"w": np.zeros(3)}), pack("dataset", {}, {})],
    ids=["empty", "text", "safetensors", "data set"],
)
def test_a_foreign_file_is_refused(foreign):
    with pytest.raises(LabError, match="not a Softmax Lab model file"):
        read_model(foreign, "m")


def test_a_newer_file_asks_for_an_upgrade(content, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", container.VERSION + 1)
        newer = pack("model", *unpack("model", content, "m"))
    with pytest.raises(LabError, match=r"newer.*Upgrade"):
        read_model(newer, "m")


@pytest.mark.parametrize(
    "change",
    [
        {"classes": ["a", "b"]},
        {"classes": ["a", "a", "b"]},
        {"classes": "abc"},
        {"preparation": "garment"},
        {"n_test": 10**30},
        {"n_train": -1},
        {"test_variance": -1},
        {"epochs": [{"epoch": 1, "train_loss": 1}]},
    ],
    ids=str,
)
def test_a_valid_checksum_does_not_excuse_wrong_contents(content, change):
    record, arrays = unpack("model", content, "m")
    with pytest.raises(LabError, match="damaged"):
        read_model(pack("model", record | change, arrays), "m")


def test_a_failed_write_leaves_the_old_file_and_no_litter(content, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model.safetensors"
    path.write_bytes(content)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(LabError, match="No space left"):
        save_model(replace(load_model(path), title="another"), path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == content


def test_a_missing_or_huge_file_is_refused(content, tmp_path, monkeypatch):
    with pytest.raises(LabError, match="Check the path"):
        load_model(tmp_path / "model")
    (tmp_path / "model").write_bytes(content)
    monkeypatch.setattr(model_file, "MAX_BYTES", len(content) - 1)
    with pytest.raises(LabError, match="over the limit"):
        load_model(tmp_path / "model")
