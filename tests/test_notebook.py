"""The exercise notebook, run in a real kernel, offline."""

import nbformat
import pytest
from nbclient import NotebookClient

from softmax_core.exercises import EXERCISES
from softmax_ui.cli import main
from tests.support import ROOT

OFFLINE = """
import pathlib, torch
from softmax_core.data.builtin import fetch, sources
fetch.SYSTEM_FOLDER, fetch.TORCHVISION_ROOTS = pathlib.Path("nowhere"), ()
sources.Source.mirrors = lambda source: []
torch.set_num_threads(1)
"""


@pytest.fixture
def outputs_of(tmp_path, monkeypatch):
    """Hand the notebook out and run it. An error in any cell fails the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    def run(*flags):
        assert main(["notebook", "--out", "mine.ipynb", *flags]) == 0
        book = nbformat.read("mine.ipynb", as_version=4)
        nbformat.validate(book)
        book.cells.insert(0, nbformat.v4.new_code_cell(OFFLINE))
        NotebookClient(book, timeout=300).execute()
        shown = [output for cell in book.cells for output in cell.get("outputs", [])]
        return "\n".join(each.get("text") or "".join(each.data.values()) for each in shown)

    return run


def test_the_solved_notebook_matches_the_table_and_shows_its_predictions(outputs_of):
    text = outputs_of("--solutions")
    assert "built-in sample" in text and "12 of 12 exercises are right" in text
    assert "From scratch: ✓ Your losses match" in text and "With nn: ✓ Your losses match" in text
    assert text.count("True: ") == text.count("Pred: ") == 24


def test_the_blank_notebook_fails_politely(outputs_of):
    text = outputs_of()
    for name, exercise in EXERCISES.items():
        assert f"✗ {name}({exercise.arguments}) is not written yet" in text
    assert "0 of 12 exercises are right" in text and "Finish part 1 first" in text
    assert "Traceback" not in text and "✓" not in text


def test_handing_out_never_overwrites_answers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "exercises.ipynb").write_text("my answers")
    assert main(["notebook"]) == 2 and "--out" in capsys.readouterr().err
    assert (tmp_path / "exercises.ipynb").read_text() == "my answers"
