"""`softmax-lab notebook`: hand out the exercise notebook, blank or solved."""

import ast
from argparse import Namespace
from pathlib import Path

import nbformat

from softmax_core.errors import LabError
from softmax_core.messages import printable


def exercise_notebook(solved: bool = False) -> nbformat.NotebookNode:
    root = Path(__file__).parents[2]
    installed = root / "softmax_app" / "notebooks"
    folder = installed if installed.exists() else root / "notebooks"
    book = nbformat.read(folder / "exercises.ipynb", as_version=4)
    if solved:
        solutions = _functions((folder / "solutions.py").read_text(encoding="utf-8"))
        for cell in (cell for cell in book.cells if cell.cell_type == "code"):
            for name, blank in _functions(cell.source).items():
                cell.source = cell.source.replace(f"{blank}  # your code here", solutions[name])
    return book


def _functions(source: str) -> dict[str, str]:
    """The source of each function, by name."""
    found = (node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef))
    return {node.name: ast.get_source_segment(source, node) or "" for node in found}


def run(args: Namespace) -> int:
    path = Path(args.out or ("solutions.ipynb" if args.solutions else "exercises.ipynb"))
    book = exercise_notebook(args.solutions)
    try:
        with path.open("x", encoding="utf-8") as file:  # never over a student's answers
            nbformat.write(book, file)
    except OSError as error:
        raise LabError(
            f"Cannot write {path}: {error.strerror}. Name a new file in --out."
        ) from None
    print(printable(f"Wrote {path}. Open it in Jupyter (pip install jupyterlab) or in VS Code."))
    return 0
