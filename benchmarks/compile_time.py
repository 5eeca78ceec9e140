"""Measures how the time of a whole `xdsl-opt` run grows with its input, beside `mlir-opt`'s.

Times are CPU seconds of the process. `growth` compares SIZE ops with a tenth as many, start-up
taken off: 10 is linear and 100 quadratic. `floor` compares with a run without passes.
"""

import argparse
import inspect
import math
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from benchmarks import shapes_typical
from benchmarks.memory import MLIR_PASSES, find_mlir_opt

Shape = Callable[[int], str]
XDSL_OPT = str(Path(sys.executable).with_name("xdsl-opt"))


def attacking_shapes() -> list[Shape]:
    """The public functions of the other `shapes_` modules."""
    paths = sorted(Path(__file__).parent.glob("shapes_*.py"))
    modules = [import_module(f"benchmarks.{path.stem}") for path in paths]
    return [
        shape
        for module in modules
        if module is not shapes_typical
        for name, shape in vars(module).items()
        if inspect.isfunction(shape) and shape.__module__ == module.__name__ and name[0] != "_"
    ]


def pipeline_of(text: str) -> str:
    return match[1].strip() if (match := re.search(r"^// PASSES:(.*)", text, re.M)) else "bufferize"


def measure(command: list[str], text: str, seconds: int = 900) -> tuple[float, float]:
    """CPU seconds and peak megabytes. The time is infinite if it fails or takes too long."""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        file.write(text)
        file.flush()
        child = subprocess.Popen(
            [*command, file.name],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds)),
        )
        _, status, usage = os.wait4(child.pid, 0)
    return math.inf if status else usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def row(shape: Shape, size: int, mlir_limit: int) -> str:
    tiny, small, large = shape(8), shape(size // 10), shape(size)
    ours = [XDSL_OPT, "-p", pipeline := pipeline_of(large)]
    start, before = (min(measure(ours, text)[0] for _ in range(2)) for text in (tiny, small))
    (seconds, megabytes), plain = measure(ours, large), measure([XDSL_OPT], large)[0]
    growth, theirs = (seconds - start) / max(before - start, 0.01), "-"
    if mlir_limit and (mlir_opt := find_mlir_opt()):
        flags = MLIR_PASSES if pipeline == "bufferize" else [f"--{pipeline}"]
        time = measure([mlir_opt, *flags], large, mlir_limit)[0]
        theirs = f"{time:.1f}" if time < math.inf else f"over {mlir_limit}"
    figures = f"{seconds:.1f} | {megabytes:.0f} | {growth:.1f} | {seconds / plain:.1f}"
    return f"| `{shape.__name__}` | {figures} | {theirs} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="default: the typical ones")
    parser.add_argument("--attacks", action="store_true", help="the shapes aimed at our algorithms")
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--mlir-limit", type=int, default=60, help="CPU seconds; 0 skips MLIR")
    options = parser.parse_args()
    known = {shape.__name__: shape for shape in (*attacking_shapes(), *shapes_typical.SHAPES)}
    if unknown := [name for name in options.shapes if name not in known]:
        parser.error(f"no shape {unknown[0]}; there are: {', '.join(known)}")
    default = attacking_shapes() if options.attacks else shapes_typical.SHAPES
    print("| shape | seconds | MB | growth | floor | MLIR seconds |", "| --- " * 6 + "|", sep="\n")
    for shape in [known[name] for name in options.shapes] or default:
        with_mlir = shape in shapes_typical.SHAPES
        print(row(shape, options.size, options.mlir_limit * with_mlir), flush=True)


if __name__ == "__main__":
    main()
