"""The manual lists exactly the names that modules export, and every option of every pass."""

import pkgutil
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest

import xdsl_bufferization
from xdsl_bufferization.universe import UNIVERSE

DOCS = Path(__file__).parents[2] / "docs"


def test_the_api_page_lists_what_is_exported():
    documented = set()
    for line in (DOCS / "python-api.md").read_text().splitlines():
        if line.startswith("| `"):
            module, *names = re.findall(r"`([\w.]+)`", line)
            documented |= {(module, name) for name in names}
    modules = pkgutil.walk_packages(xdsl_bufferization.__path__, "xdsl_bufferization.")
    exported = {
        (module.removeprefix("xdsl_bufferization."), name)
        for module in ["xdsl_bufferization", *(found.name for found in modules)]
        if ".dialects" not in module
        for name in getattr(import_module(module), "__all__", ())
    }
    assert exported == documented


@pytest.mark.parametrize("name", UNIVERSE.all_passes)
def test_each_pass_has_a_section_with_its_options(name):
    section = (DOCS / "passes.md").read_text().split(f"\n## {name}\n")[1].split("\n## ")[0]
    for field in fields(UNIVERSE.all_passes[name]()):
        if not field.metadata.get("python_only"):
            assert f"`{field.name.replace('_', '-')}`" in section
