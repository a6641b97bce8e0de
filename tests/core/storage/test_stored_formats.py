"""Files of each format version. Every later version must open them: never write them anew."""

import shutil

import numpy as np
import pandas as pd
import pytest

from softmax_core import load_model, predict
from softmax_core.data.images.thumbnails import photo_batch
from softmax_core.storage.runs import RunStore
from softmax_core.storage.uploads import UploadStore
from tests.support import STORED, same_run

TABLE, PHOTOS = "own-26d92b22c551", "own-60e09600e8aa"


@pytest.fixture
def home(tmp_path):
    """A copy, as opening may upgrade a store or set it aside."""
    return shutil.copytree(STORED, tmp_path / "stored")


def test_the_image_model():
    run = load_model(STORED / "images.safetensors")
    assert (run.id, run.data, run.status) == ("7b3c742feac6", "fashion-mnist-sample", "finished")
    assert (run.config.lr, len(run.history), run.test["accuracy"]) == (0.1, 3, 0.7665)
    (record,) = predict(run, STORED / "boot.png")
    assert record["label"] == "Ankle boot"
    assert record["probabilities"]["Ankle boot"] == pytest.approx(0.496611, abs=1e-5)


def test_the_table_model():
    run = load_model(STORED / "table.safetensors")
    assert (run.id, run.data, run.encoder.target) == ("5b3c9ed851a3", TABLE, "kind")
    expected = {"apple": 0.270617, "lemon": 0.451574, "plum": 0.277809}
    assert predict(run, STORED / "fruit.csv")[0]["probabilities"] == pytest.approx(
        expected, abs=1e-5
    )


def test_the_run_store(home):
    store = RunStore(home)
    assert [(entry.id, entry.name) for entry in store.entries()] == [
        ("24773fda1c31", "price, exact"),
        ("5b3c9ed851a3", "kind, by SGD"),
    ]
    exact, sgd = (store.load(entry.id) for entry in store.entries())
    assert [snapshot.epoch for snapshot in sgd.snapshots] == [0, 1, 2, 3, 4]
    assert same_run(sgd, load_model(STORED / "table.safetensors"))
    prices = [record["value"] for record in predict(exact, STORED / "fruit.csv")]
    np.testing.assert_allclose(prices, pd.read_csv(STORED / "fruit.csv")["price"])

    store.save(load_model(STORED / "images.safetensors"))
    assert store.count() == 3 and not store.notice


def test_the_kept_table(home):
    data, run = UploadStore(home).load(TABLE), load_model(STORED / "table.safetensors")
    assert data.fingerprint == run.fingerprint  # which is how a saved run knows its data
    assert (data.title, data.classes, data.encoder) == ("fruit.csv", run.classes, run.encoder)
    assert (len(data.train), len(data.test), data.defaults["lr"]) == (32, 8, 0.5)
    rows = pd.concat([split.originals for split in data.splits]).sort_index()
    assert rows.to_numpy().tolist() == pd.read_csv(STORED / "fruit.csv").to_numpy().tolist()


def test_a_model_of_version_1_reads_rows_as_it_did(tmp_path):
    """It has no schema, so a unit or a multiplier is dropped and not applied."""
    (new := tmp_path / "new.csv").write_text("grams,colour,price\n150k,red,4%\n150,red,4\n")
    marked, bare = predict(load_model(STORED / "table.safetensors"), new)
    assert marked["probabilities"] == bare["probabilities"] and "warning" not in marked


def test_the_model_and_the_kept_table_of_version_2(home):
    run = load_model(STORED / "2/table.safetensors")
    data = UploadStore(home / "2").load(run.data)
    assert (run.id, data.fingerprint) == ("e510412e86e1", run.fingerprint)
    grams = run.encoder.fields["grams"]
    assert (grams.unit, grams.gaps, data.train.inputs.shape) == ("g", ("-999",), (32, 6))
    (new := home / "new.csv").write_text("grams,colour,price\n0.2 kg,red,4\n")
    assert predict(run, new)[0]["probabilities"]["apple"] == pytest.approx(0.422014, abs=1e-5)


def test_the_kept_photos(home):
    store = UploadStore(home)
    assert {upload.name: upload.samples for upload in store.entries()} == {TABLE: 40, PHOTOS: 6}
    data = store.load(PHOTOS)
    assert f"own-{data.fingerprint[:12]}" == PHOTOS and data.classes == ("left", "right ü")
    assert [photo.name for photo in data.test.originals] == ["left/1.png", "right ü/2.png"]
    assert photo_batch(data.train.originals).shape == (4, 3, 224, 224)
