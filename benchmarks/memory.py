"""Prints what the examples allocate, copy and hold at their peak, beside MLIR if installed.

Both outputs run in the checking interpreter. A cost is the sum over a program's `// ARGS:` lines.
"""

import argparse
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from xdsl_bufferization.tools.check_buffers import check_buffers

EXAMPLES = Path(__file__).parent.parent / "examples"
PIPELINES = ("bufferize", "bufferize{arena=true}")

_ELIMINATE, _SHORTEN = "--eliminate-empty-tensors", "--optimize-allocation-liveness"
MLIR_PASSES = (
    _ELIMINATE,
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops "
    "function-boundary-type-conversion=identity-layout-map",
    "--canonicalize",
    "--cse",
    "--canonicalize",
    "--buffer-hoisting",
    "--buffer-loop-hoisting",
    "--drop-equivalent-buffer-results",
    "--buffer-deallocation-pipeline",
    "--convert-bufferization-to-memref",
    _SHORTEN,
    "--canonicalize",
)
# These two passes sometimes make things worse, so MLIR gets its best figure with or without them.
_LEFT_OUT = ((), (_ELIMINATE,), (_ELIMINATE, _SHORTEN))


class Costs(NamedTuple):
    allocs: int
    copied: int
    peak: int


_UNITS = Costs(1, 64, 64)
"""Added to both sides of a ratio, which keeps a cost of zero finite."""


def costs(text: str, pipeline: str | None, args: Sequence[str] | None = None) -> Costs:
    report = check_buffers(text, pipeline, args=args)
    runs = [(r.after.allocs, r.after.copied, r.after.peak) for r in (report, *report.others)]
    return Costs(*map(sum, zip(*runs, strict=True)))


def find_mlir_opt() -> str | None:
    folder = os.environ.get("MLIR_BIN", "/usr/lib/llvm-22/bin")
    return shutil.which("mlir-opt", path=folder) or shutil.which("mlir-opt")


def mlir_costs(text: str, mlir_opt: str) -> Costs:
    outputs: dict[str, None] = {}
    for left_out in _LEFT_OUT:
        command = [mlir_opt, *(flag for flag in MLIR_PASSES if flag not in left_out)]
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
        outputs[done.stdout] = None
    args = re.findall(r"^// ARGS:(.*)$", text, re.MULTILINE)
    return Costs(*map(min, zip(*(costs(output, None, args) for output in outputs), strict=True)))


def mean_ratios(ours: Sequence[Costs], theirs: Sequence[Costs]) -> list[float]:
    """The geometric mean of each cost's ratio, over the programs where either side has any."""
    means: list[float] = []
    for k, unit in enumerate(_UNITS):
        pairs = [(a[k], b[k]) for a, b in zip(ours, theirs, strict=True) if a[k] or b[k]]
        means.append(geometric_mean([(a + unit) / (b + unit) for a, b in pairs] or [1]))
    return means


def _row(name: str, groups: Sequence[Sequence[object]]) -> str:
    return f"{name:<22}" + " |".join("".join(f"{cell:>8}" for cell in group) for group in groups)


def print_table(title: str, paths: Sequence[Path], mlir_opt: str | None) -> None:
    columns = [*PIPELINES, *["mlir-opt"] * bool(mlir_opt)]
    print(f"{title:<22}" + " |".join(f"{column:>24}" for column in columns))
    print(_row("", [Costs._fields] * len(columns)))
    rows: list[list[Costs]] = []
    for path in paths:
        text = path.read_text(encoding="utf-8")
        rows.append([costs(text, pipeline) for pipeline in PIPELINES])
        if mlir_opt:
            rows[-1].append(mlir_costs(text, mlir_opt))
        print(_row(path.stem, rows[-1]), flush=True)
    if mlir_opt:
        *ours, theirs = zip(*rows, strict=True)
        ratios = [[f"{mean:.3f}" for mean in mean_ratios(column, theirs)] for column in ours]
        print(_row("mean ratio to MLIR", ratios))
    print()


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: the models and workloads")
    files = parser.parse_args(argv).files
    if (mlir_opt := find_mlir_opt()) is None:
        print("mlir-opt was not found, so it is left out. MLIR_BIN names its folder.")
    if files:
        print_table("files", files, mlir_opt)
    for folder in () if files else ("models", "workloads"):
        print_table(folder, sorted((EXAMPLES / folder).glob("*.mlir")), mlir_opt)


if __name__ == "__main__":
    main()
