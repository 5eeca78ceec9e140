"""Reads and prints IR, with this package or with xDSL alone."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.parser import Parser
from xdsl.printer import Printer

import xdsl_bufferization

DIALECT_TESTS = Path(__file__).parents[2] / "filecheck" / "dialects"


def context(completed: bool = True) -> Context:
    ctx = Context(allow_unregistered=True)
    for name, factory in get_all_dialects().items():
        ctx.register_dialect(name, factory)
    if completed:
        xdsl_bufferization.register(ctx)
    return ctx


def read(text: str | bytes, completed: bool = True) -> ModuleOp:
    module = Parser(context(completed), text).parse_module()
    module.verify()
    return module


def write(module: ModuleOp, generic: bool = False, locations: bool = False) -> str:
    stream = StringIO()
    Printer(stream, print_generic_format=generic, print_debuginfo=locations).print_op(module)
    return stream.getvalue()


def dialect_samples(*dialects: str) -> list[str]:
    """Each split of the lit tests of the custom syntax."""
    paths = [path for name in dialects for path in sorted(DIALECT_TESTS.glob(f"{name}/*.mlir"))]
    return [
        "\n".join(line for line in split.splitlines() if not line.lstrip().startswith("//"))
        for path in paths
        if "_ROUNDTRIP" in path.read_text()
        for split in path.read_text().split("// -----")
    ]


def same_imports() -> dict[str, str]:
    """An environment in which a child process imports what this one does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


def reprint_elsewhere(
    texts: Sequence[str], *, completed: bool, stock_syntax: bool = False
) -> list[str | None]:
    """What a fresh process prints for each text, or `None` where it refuses. Patches are global."""
    result = subprocess.run(
        [sys.executable, __file__],
        input=json.dumps([texts, completed]),
        env=os.environ | {"XDSL_BUFFERIZATION_STOCK_SYNTAX": str(int(stock_syntax))},
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(result.stdout)


def _reprint(text: str, completed: bool) -> str | None:
    try:
        return write(read(text, completed), locations="loc(" in text)
    except Exception:
        return None


if __name__ == "__main__":
    texts, completed = json.load(sys.stdin)
    json.dump([_reprint(text, completed) for text in texts], sys.stdout)
