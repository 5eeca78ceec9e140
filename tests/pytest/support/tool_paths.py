"""Finds and runs the programs that some tests need, and installs the example plugin."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples"
MLIR_BIN = os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin")
MLIR_OPT = shutil.which("mlir-opt", path=MLIR_BIN)
PATH = os.pathsep.join([str(Path(sys.executable).parent), MLIR_BIN, os.environ["PATH"]])
NATIVE_TOOLS = ("mlir-opt", "mlir-translate", "llc", "cc")
MISSING_TOOLS = [tool for tool in NATIVE_TOOLS if not shutil.which(tool, path=PATH)]

needs_mlir = pytest.mark.skipif(MLIR_OPT is None, reason="needs mlir-opt")


def mlir_opt(text: str, *flags: str) -> str:
    """What `mlir-opt` prints for `text`, which it must accept."""
    done = subprocess.run([MLIR_OPT, *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def environment() -> dict[str, str]:
    return os.environ | {"PATH": PATH}


def environment_with_plugin(project: Path, scratch: Path) -> dict[str, str]:
    """As after `pip install project`, but it writes only to `scratch`."""
    settings = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    record = scratch / f"{settings['name']}-0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Name: {settings['name']}\nVersion: 0\n")
    entries = settings["entry-points"]["xdsl.universe"].items()
    lines = ["[xdsl.universe]", *(f"{name} = {target}" for name, target in entries)]
    (record / "entry_points.txt").write_text("\n".join(lines))
    return environment() | {"PYTHONPATH": os.pathsep.join([str(project), str(scratch)])}
