"""`-t buffer-report`: each function's buffers, copies and peak, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.arg_spec import ArgSpec
from xdsl.utils.target import Target

from xdsl_bufferization.ir.errors import printable
from xdsl_bufferization.rewriting.options import read_options
from xdsl_bufferization.tools.memory_use.reading import memory_use
from xdsl_bufferization.tools.memory_use.records import Buffer, MemoryUse, total

__all__ = ["BufferReportTarget"]


@dataclass(frozen=True)
class BufferReportTarget(Target):
    """Prints, for each function, its buffers with size and lifetime, its copies, its peak and
    the arguments that it writes.
    """

    name = "buffer-report"

    @classmethod
    def from_spec(cls, spec: ArgSpec) -> Self:
        return cls(**read_options(cls, spec))

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        sections = ["\n".join(map(printable, _section(use))) for use in memory_use(module)]
        print("\n\n".join(sections) or "no functions", file=output)


def _section(use: MemoryUse) -> Iterator[str]:
    yield f"@{use.name}"
    yield f"  buffers: {len(use.buffers)}"
    rows = [("name", "bytes", "live", "where", "type", "")]
    for buffer in use.buffers:
        rows.append(_row(buffer, buffer.name, buffer.storage))
        for part in buffer.parts:
            offset = "at run time" if part.offset is None else part.offset
            rows.append(_row(part, f"  {part.name}", f"offset {offset}"))
    yield from _table(rows)

    for arena in use.buffers:
        if arena.most_live is not None:
            live = f"at most {arena.most_live} live at once"
            yield f"  arena {arena.name}: {arena.size} bytes, {live}"

    moved = f", {total([copy.size for copy in use.copies])} bytes" if use.copies else ""
    yield f"  copies: {len(use.copies)}{moved}"
    rows = [("step", "bytes", "from", "to", "", "")]
    for step, source, target, size, in_loop, place in use.copies:
        rows.append((str(step), str(size), source, target, "in a loop" * in_loop, place))
    yield from _table(rows)

    peak, step = use.peak()
    yield f"  peak: {peak} bytes" + (f" at step {step} ({use.steps[step - 1]})" if step else "")
    if use.written_arguments:
        names = [f"{name} (argument {number})" for number, name in use.written_arguments.items()]
        yield f"  written: {', '.join(names)}"


def _row(buffer: Buffer, name: str, where: str) -> tuple[str, str, str, str, str, str]:
    live = f"{buffer.first}..{buffer.last}"
    return name, str(buffer.size), live, where, buffer.type, buffer.place


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Aligned columns under a heading, with the second to the right. Nothing if it has no rows."""
    if len(rows) == 1:
        return
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        cells[1] = row[1].rjust(widths[1])
        yield "    " + "  ".join(cell for cell in cells if cell).rstrip()
