"""Imports point one way."""

import ast
from pathlib import Path

import pgmpy_hd

LAYERS = [
    "errors",
    "extras",
    "arrays",
    "checks",
    "tables",
    "networks",
    "cases",
    "inference",
    "families",
    "learning",
    "uncertainty",
    "files",
    "estimators",
    "diagnostics",
    "plots",
    "commands",
    "cli",
    "__init__",
]
ROOT = Path(pgmpy_hd.__file__).parent


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for alias in node.names:
                parts = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if parts[0] == "pgmpy_hd":
                    yield parts[1]


def test_a_layer_imports_only_those_before_it():
    pairs = {
        (path.relative_to(ROOT).parts[0].removesuffix(".py"), imported)
        for path in ROOT.rglob("*.py")
        for imported in imported_layers(path)
    }
    assert {layer for layer, _ in pairs} >= set(LAYERS[3:])
    assert [
        (layer, used) for layer, used in pairs if LAYERS.index(used) > LAYERS.index(layer)
    ] == []
