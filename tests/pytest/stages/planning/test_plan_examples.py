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

# One arena would raise the peak of these.
CUT = {"encoder-tiled-forall": 10, "gpt2": 2, "mlp": 2, "mlp-vectorized": 2, "unet": 2}


@pytest.mark.parametrize(
    "path", sorted(path for path in PATHS if "dynamic" not in path.name), ids=lambda path: path.stem
)
def test_tight_arenas_hold_all_temporaries(path: Path):
    module = read(path.read_text())
    BufferizePass(arena=True).apply(context(), module)
    BufferReportTarget().emit(context(), module, report := StringIO())
    arenas = re.findall(r"arena %\w+: (\d+) bytes, at most (\d+) live", report.getvalue())
    assert all(int(live) <= int(size) <= 1.05 * int(live) for size, live in arenas)
    heap = re.findall(r"\d +heap ", report.getvalue())
    assert len(heap) <= CUT.get(path.stem, 1)
