"""Finds the programs that some tests run, and installs the example plugin for one of them."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join(
    [
        str(Path(sys.executable).parent),
        os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin"),
        os.environ["PATH"],
    ]
)
NATIVE_TOOLS = ("mlir-opt", "mlir-translate", "llc", "cc")
MISSING_TOOLS = [tool for tool in NATIVE_TOOLS if not shutil.which(tool, path=PATH)]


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
