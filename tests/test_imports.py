"""Imports run one way: app -> pages -> softmax_ui -> softmax_core."""

import ast

import pytest

from tests.support import ROOT

NOT_SHIPPED = {"tests", "benchmarks", "scripts"}
FORBIDDEN = {
    "pages": {"app", "pages"},
    "softmax_ui": {"app", "pages"},
    "softmax_core": {"app", "pages", "softmax_ui", "streamlit", "plotly"},
}


def imported_packages(path):
    """Those imported inside functions count too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_no_layer_imports_one_above_it(layer):
    imports = {
        (str(path.relative_to(ROOT)), package)
        for path in (ROOT / layer).rglob("*.py")
        for package in imported_packages(path)
    }
    assert any(package == "softmax_core" for _, package in imports)
    assert not [pair for pair in imports if pair[1] in FORBIDDEN[layer] | NOT_SHIPPED]
