"""DataFrames, arrays, tensors and NumPy files mean what the same table means as a file."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch

from softmax_core import Dataset, LabError, Split, TrainConfig, load_dataset, predict, train
from softmax_core.data.folds import groups_of, refit
from softmax_core.data.tables.frames import encode_rows, frame_dataset
from softmax_core.prediction import NewTable, answers_csv

EXACT = TrainConfig(optimizer="exact", weight_decay=0.01)
RNG = np.random.default_rng(0)
Y = np.arange(120) % 3
X = (RNG.normal(size=(120, 4)) + 6 * np.eye(3, 4)[Y]).astype(np.float32)
FRAME = pd.DataFrame(
    {
        "mass": np.where(np.arange(120) % 10, X[:, 0].astype(float), np.nan),
        "kind": np.array(["a", "b", "c"])[Y],
        "legs": pd.array(np.where(np.arange(120) % 7, RNG.integers(2, 9, 120), None), "Int64"),
        "town": RNG.choice(np.array(["Oslo", "Bern", None], object), 120),
        "wet": RNG.random(120) > 0.5,
        "day": pd.date_range("2020-01-01", periods=120, freq="9D"),
    }
)


def labels(run, data):
    return [record["label"] for record in predict(run, data)]


def test_a_frame_gives_what_its_csv_gives(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    ours, file = (load_dataset(each, target="kind") for each in (FRAME, tmp_path / "t.csv"))
    assert ours.columns == file.columns
    np.testing.assert_allclose(ours.train.inputs, file.train.inputs)
    run = train(ours, EXACT)
    answers = [predict(run, each) for each in (FRAME, tmp_path / "t.csv", FRAME.to_numpy())]
    first, *others = ([r["probabilities"]["a"] for r in each] for each in answers)
    np.testing.assert_allclose(others, [first, first])
    for records in (FRAME.iloc[5].to_dict(), FRAME[5:6].to_dict("records")):
        assert labels(run, records) == [answers[0][5]["label"]]
    for not_a_table in (None, 5, {"mass": [1], "legs": [1, 2]}, [[1, 2], [3]]):
        with pytest.raises(LabError):
            predict(run, not_a_table)


def test_every_row_of_a_frame_is_answered_under_its_index():
    run = train(load_dataset(FRAME, target="kind", test=FRAME[:9]), EXACT)
    assert run.n_test == 9
    records = predict(run, FRAME.reindex([7, 3, 500]))
    assert [each["source"] for each in records] == ["row:7", "row:3", "row:500"]
    assert "is missing" in records[2]["warning"]


@pytest.mark.parametrize("form", [np.asarray, torch.tensor, np.ndarray.tolist])
def test_arrays_with_labels(form):
    dataset = load_dataset(form(X[:90]), target=form(Y[:90]), test=(form(X[90:]), form(Y[90:])))
    run = train(dataset, EXACT)
    assert (dataset.classes, run.n_test, run.test["accuracy"]) == (("0", "1", "2"), 30, 1)
    assert labels(run, form(X[:3])) == ["0", "1", "2"]
    assert labels(run, form(X[1])) == ["1"]
    with pytest.raises(LabError, match="has 3 columns, but the model needs 4"):
        predict(run, form(X[:, :3]))
    with pytest.raises(LabError, match="one label for each row"):
        load_dataset(form(X), target=form(Y[:5]))


def test_many_class_indices_are_classes_and_other_numbers_are_not():
    x = RNG.normal(size=(400, 2))
    assert len(load_dataset((x, np.arange(400) % 77)).classes) == 77
    assert not load_dataset((x, RNG.integers(100, 900, 400))).classes


def test_a_model_of_bare_arrays_takes_arrays():
    run = train(Dataset("d", Split(X, Y), Split(X[:0], Y[:0]), ("a", "b", "c")), EXACT)
    assert labels(run, torch.tensor(X[:3], requires_grad=True)) == ["a", "b", "c"]


def test_numpy_files(tmp_path):
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    np.savez_compressed(tmp_path / "d.npz", embeddings=X, labels=Y)
    np.savez(
        both := tmp_path / "s.npz", x_train=X[:60], y_train=Y[:60], x_test=X[60:], y_test=Y[60:]
    )
    wanted = load_dataset((X, Y)).train
    for found in (
        load_dataset(tmp_path / "x.npy", target=str(tmp_path / "y.npy")),
        load_dataset(tmp_path / "d.npz"),
    ):
        np.testing.assert_array_equal(found.train.inputs, wanted.inputs)
        np.testing.assert_array_equal(found.train.targets, wanted.targets)
    dataset = load_dataset(both, test=both)
    np.testing.assert_array_equal(dataset.test.originals["column 1"], X[60:, 0])
    assert labels(train(dataset, EXACT), tmp_path / "x.npy")[:3] == ["0", "1", "2"]


def test_a_numpy_file_is_never_unpickled_or_believed(tmp_path, monkeypatch):
    np.savez(tmp_path / "p.npz", x=X, y=Y.astype(object))
    monkeypatch.setattr(pickle, "load", pytest.fail)
    with pytest.raises(LabError, match="pickled"):
        load_dataset(tmp_path / "p.npz")
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**9, 10**3)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    (tmp_path / "big.npy").write_bytes(file.getvalue())
    with pytest.raises(LabError, match="damaged"):
        load_dataset(tmp_path / "big.npy")


def test_a_row_far_outside_training_gets_no_confidence():
    run = train(load_dataset((X, Y)), EXACT)
    new = X[:2] * np.array([[1], [1000]])
    assert ["extrapolated" in each for each in predict(run, new)] == [False, True]
    written = pd.read_csv(io.BytesIO(b"".join(answers_csv(NewTable(run, new, "n").chunks()))))
    assert written["confidence"].isna().tolist() == [False, True]


@pytest.mark.parametrize("data", [X, FRAME.drop(columns="kind")])
def test_a_frame_dataset_keeps_every_row_in_order(data):
    dataset = frame_dataset(data, Y, ("a", "b", "c"))
    encoder = pickle.loads(pickle.dumps(dataset.encoder))  # as an estimator is
    np.testing.assert_array_equal(dataset.train.targets, Y)
    np.testing.assert_array_equal(encode_rows(encoder, data[5:9]), dataset.train.inputs[5:9])


def test_a_fold_is_encoded_by_its_own_training_rows():
    frame = FRAME.assign(who=np.arange(120) // 4)
    dataset = load_dataset(frame, target="kind", group="who", test_fraction=0)
    np.testing.assert_array_equal(groups_of(dataset), frame["who"])
    fold = refit(dataset, np.arange(50), np.arange(50, 120))
    mass = frame["mass"][:50]
    assert fold.test.inputs[1, 0] == pytest.approx(
        (frame["mass"][51] - mass.mean()) / mass.std(ddof=0)
    )
    assert (fold.classes, len(fold.columns)) == (dataset.classes, fold.test.inputs.shape[1])
