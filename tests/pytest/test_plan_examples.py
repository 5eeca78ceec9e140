"""On each static example, the arena is within 5% of the bytes that are live at once."""

import re
from io import StringIO
from pathlib import Path

import pytest
from ir_text import context, read
from tool_paths import EXAMPLES

from xdsl_bufferization.tools.buffer_report import BufferReportTarget
from xdsl_bufferization.transforms.bufferize import BufferizePass

PATHS = [*EXAMPLES.glob("models/*.mlir"), *EXAMPLES.glob("workloads/*.mlir")]


@pytest.mark.parametrize(
    "path", sorted(path for path in PATHS if "dynamic" not in path.name), ids=lambda path: path.stem
)
def test_tight_arenas_hold_all_temporaries(path: Path):
    module = read(path.read_text())
    BufferizePass(arena=True).apply(context(), module)
    BufferReportTarget().emit(context(), module, report := StringIO())
    arenas = re.findall(r"arena %\w+: (\d+) bytes, at most (\d+) live", report.getvalue())
    assert all(int(live) <= int(size) <= 1.05 * int(live) for size, live in arenas)
    # Two parallel loops there keep an arena for each iteration.
    expected = 3 if path.stem == "encoder-tiled-forall" else 1
    assert len(re.findall(r"\d +heap ", report.getvalue())) == len(arenas) == expected
