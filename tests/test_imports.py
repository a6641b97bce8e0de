"""Imports run one way, between packages and between the folders in them."""

import ast
from importlib.util import resolve_name

import pytest

from tests.support import ROOT

CORE = "data features engines training analysis storage export loading prediction reporting"
UI = "charts server state widgets views cli"
# Each may import those before it, and the small modules that are not listed.
LAYERS = [
    *(f"softmax_core.{name}" for name in CORE.split()),
    *(f"softmax_ui.{name}" for name in UI.split()),
    "pages",
    "app",
]
NOT_SHIPPED = ["tests", "benchmarks", "scripts"]
FORBIDDEN = {layer: LAYERS[n + 1 :] for n, layer in enumerate(LAYERS[:-1])}
FORBIDDEN["softmax_core"] = ["softmax_ui", "streamlit", "plotly"]
FORBIDDEN["softmax_core.analysis"] += ["softmax_core.training.trainer", "softmax_core.train"]
FORBIDDEN["softmax_core.from_scratch"] = ["softmax_core", "torch", "numba"]
FORBIDDEN["softmax_ui.charts"] += ["streamlit"]
FORBIDDEN["pages"] += ["pages"]


def imported_names(path):
    """Those imported inside functions count too."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_no_layer_imports_one_above_it(layer):
    place = ROOT / layer.replace(".", "/")
    files = list(place.rglob("*.py")) or [place.with_suffix(".py")]
    imports = [(path.name, name) for path in files for name in imported_names(path)]
    forbidden = tuple(f"{name}." for name in FORBIDDEN[layer] + NOT_SHIPPED)
    assert imports and not [pair for pair in imports if f"{pair[1]}.".startswith(forbidden)]
