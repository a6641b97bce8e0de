"""One call draws each figure, with the run's own numbers."""

import re
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.metrics import confusion_matrix

from softmax_core import LabError, TrainConfig, load_dataset, train
from softmax_ui import notebook
from tests.support import ROOT, random_data


@pytest.fixture(scope="module")
def run(sample):
    return train(sample, TrainConfig(epochs=2))


@pytest.fixture(scope="module")
def logits(run, sample):
    return run.model(torch.tensor(sample.test.inputs) / 255)


def test_the_curves_end_at_the_runs_scores(run):
    ends = {(t.name, t.yaxis): t.y[-1] for t in notebook.curves(run).data}
    assert ends["Test", "y"] == pytest.approx(run.test["loss"], rel=1e-3)
    assert ends["Test", "y2"] == pytest.approx(run.test["accuracy"], rel=1e-3)
    regression = notebook.curves(train(load_dataset("synthetic-regression")))
    assert {trace.yaxis for trace in regression.data} == {"y"}


def test_a_run_and_its_logits_show_the_same_mistakes(run, logits, sample):
    wrong = (logits.argmax(1).numpy() != sample.test.targets).sum()
    for model in (run, logits):
        html = notebook.mistakes(model, sample, most=5)._repr_html_()
        assert f"Misclassified: {wrong:,} of" in html and html.count("✗") == 5 and "✓ " not in html


def test_the_confusion_matrix_is_scikit_learns(run, logits, sample):
    html = notebook.confusion_matrix(run, sample)._repr_html_()
    counts = [int(n) for n in re.findall(r'title="True [^"]*: (\d+)"', html)]
    assert counts == confusion_matrix(sample.test.targets, logits.argmax(1)).ravel().tolist()


def test_the_weights_have_a_picture_for_each_class(run, sample):
    assert notebook.weights(run, sample)._repr_html_().count("<img") == 10


def test_tables_and_bare_arrays_are_drawn_too(fruit_csv):
    for data in (load_dataset(fruit_csv, target="kind"), random_data(), random_data(pixels=True)):
        run = train(data)
        for draw in (notebook.predictions, notebook.confusion_matrix, notebook.weights):
            assert data.classes[1] in draw(run, data)._repr_html_()


def test_the_wrong_data_is_refused(run, sample):
    with pytest.raises(LabError, match="trained on"):
        notebook.mistakes(run, random_data())
    with pytest.raises(LabError, match="a row for each test sample"):
        notebook.mistakes(np.zeros((3, 10)), sample)
    with pytest.raises(LabError, match="for classes"):
        notebook.weights(run, random_data(classes=0))


def test_streamlit_is_not_imported():
    code = "import sys, softmax_ui.notebook; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
