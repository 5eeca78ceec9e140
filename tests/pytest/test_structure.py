"""The rules of docs/architecture.md that import-linter cannot hold."""

import ast
import re
from collections import Counter
from importlib import import_module
from textwrap import dedent

import pytest
from xdsl.context import Context
from xdsl.passes import PassPipeline

from doc_examples import matches
from ir_text import read, write
from tool_paths import ROOT
from xdsl_bufferization.universe import UNIVERSE

SOURCE = ROOT / "xdsl_bufferization"
TREES = {path.relative_to(ROOT): ast.parse(path.read_text()) for path in SOURCE.rglob("*.py")}
STAGES = sorted(path.parent.name for path in (SOURCE / "stages").glob("*/__init__.py"))
EXAMPLE = re.compile(
    r"^Before `(?P<passes>[^`]+)`:\n\n(?P<before>.*?)\n\nAfter:\n\n(?P<after>(?: {4}[^\n]*\n?)+)",
    re.MULTILINE | re.DOTALL,
)


def test_no_two_classes_share_a_name():
    trees = [tree for path, tree in TREES.items() if path.parts[1] != "dialects"]
    classes = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    counts = Counter(node.name.lstrip("_") for node in classes)
    assert sorted(name for name, count in counts.items() if count > 1) == []


def test_no_module_imports_a_private_one_of_another_package():
    found = []
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("xdsl_bufferization"):
                for alias in node.names:
                    parts = [*node.module.split("."), alias.name]
                    private = next((i for i, part in enumerate(parts) if part[0] == "_"), None)
                    if private and tuple(parts[:private]) != path.parts[:private]:
                        found.append(f"{path}: {'.'.join(parts)}")
    assert found == []


def test_transforms_holds_the_passes_and_nothing_else():
    modules = {path.stem for path in (SOURCE / "transforms").iterdir() if path.name[0] != "_"}
    assert modules == {name.replace("-", "_") for name in UNIVERSE.all_passes}


def test_the_tests_mirror_the_source():
    tests = ROOT / "tests" / "pytest"
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    assert sorted(str(folder) for folder in folders if not (SOURCE / folder).is_dir()) == []


@pytest.mark.parametrize("stage", STAGES)
def test_a_stage_opens_with_an_example_that_holds(stage):
    examples = list(EXAMPLE.finditer(import_module(f"xdsl_bufferization.stages.{stage}").__doc__))
    assert examples
    for example in examples:
        module = read(dedent(example["before"]))
        PassPipeline.parse_spec(UNIVERSE.all_passes, example["passes"]).apply(Context(), module)
        module.verify()
        printed = write(module)
        assert matches(f"builtin.module {{ {example['after']} }}", printed), printed
