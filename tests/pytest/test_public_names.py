"""The manual lists exactly the names that modules export, and every option of every pass."""

import pkgutil
import re
from dataclasses import fields, is_dataclass
from enum import Enum
from importlib import import_module

import pytest
from xdsl.ir import Attribute, Dialect, Operation

import xdsl_bufferization
from tool_paths import ROOT
from xdsl_bufferization import dialects
from xdsl_bufferization.universe import UNIVERSE

DOCS = ROOT / "docs"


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


def test_dialects_export_only_what_ir_is_built_from():
    found = [one.name for one in pkgutil.iter_modules(dialects.__path__) if one.name[0] != "_"]
    others = []
    for module in (import_module(f"{dialects.__name__}.{name}") for name in found):
        for name in getattr(module, "__all__", ()):
            value = getattr(module, name)
            is_ir = isinstance(value, type) and issubclass(value, Operation | Attribute | Enum)
            if not is_ir and not isinstance(value, Dialect):
                others.append(name)
    assert others == ["NAMED_OPS"]


def test_passes_and_patterns_take_their_fields_by_keyword():
    modules = [import_module(factory().__module__) for factory in UNIVERSE.all_passes.values()]
    classes = [getattr(module, name) for module in modules for name in module.__all__]
    assert [c for c in filter(is_dataclass, classes) if not all(f.kw_only for f in fields(c))] == []


@pytest.mark.parametrize("name", UNIVERSE.all_passes)
def test_each_pass_has_a_section_with_its_options(name):
    section = (DOCS / "passes.md").read_text().split(f"\n## {name}\n")[1].split("\n## ")[0]
    for field in fields(UNIVERSE.all_passes[name]()):
        if not field.metadata.get("python_only"):
            assert f"`{field.name.replace('_', '-')}`" in section
