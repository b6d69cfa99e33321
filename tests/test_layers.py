"""Imports run one way."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
BASE = {"errors", "frames", "color", "settings", "names", "devices", "progress", "overlap", "spreading"}
LAYERS = ["base", "media", "analysis", "networks", "tasks", "training", "rendering", "jobs", "api", "cli"]
PICTURE_FILE_LIBRARIES = {"av", "imageio", "OpenImageIO", "PIL"}


def layer_of(module):
    package, part, *_ = [*module.split("."), "__init__"]
    if package in ("cli", "vidssl_cli"):
        return LAYERS.index("cli")
    if package != "vidssl" or part in BASE or part == "__init__":
        return 0
    assert part in LAYERS, f"give vidssl.{part} its place in this test"
    return LAYERS.index(part)


def imports():
    """Every (importer, imported), those inside functions included."""
    for file in [*ROOT.glob("vidssl/**/*.py"), *ROOT.glob("cli/*.py")]:
        parts = file.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                origin = [*parts[: -node.level], node.module] if isinstance(node, ast.ImportFrom) else []
                yield from ((".".join(parts), ".".join(filter(None, [*origin, each.name]))) for each in node.names)


def test_no_layer_imports_from_one_above_it():
    found = list(imports())
    assert ("vidssl.api", "vidssl.jobs.restoring.restore") in found
    assert [(importer, imported) for importer, imported in found if layer_of(imported) > layer_of(importer)] == []


def test_only_media_uses_the_libraries_that_open_pictures():
    users = {importer for importer, imported in imports() if imported.split(".")[0] in PICTURE_FILE_LIBRARIES}
    assert {LAYERS[layer_of(user)] for user in users} == {"media"}
