"""Gives each iteration of a parallel loop a part of the arena around the loop.

%parts = memref.view %arena[%offset][] : ... to memref<64xi8>
scf.forall (%i) in (4) {
  %start = arith.muli %i, %c16 : index
  %a = memref.view %parts[%start][] : memref<64xi8> to memref<4xf32>
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import cast

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.iterations import constant_ranges
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import MOST_BYTES, Size
from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.planning.requests import Request, Temporary, byte_buffer


@dataclass(eq=False, kw_only=True)
class PerIteration(Request):
    """Bytes with a part for each iteration of the parallel loop `anchor`."""

    each: Request
    ranges: Sequence[range] = field(repr=False)

    @property
    def iterations(self) -> int:
        return prod(map(len, self.ranges))

    def temporaries(self) -> Iterator[Temporary]:
        return self.each.temporaries()

    def bind(self, buffer: SSAValue, rewriter: IRRewriter) -> None:
        buffer.name_hint = "per_iteration"
        builder = rewriter.builder(self.each.anchor)
        offset: Index = 0
        counters = cast(Block, self.anchor.regions[0].first_block).args
        for axis, (counter, values) in enumerate(zip(counters, self.ranges, strict=False)):
            number = builder.index(builder.add(counter, -values.start))
            if values.step != 1:
                number = builder.insert(arith.DivUIOp(number, builder.index(values.step))).result
            stride = self.each.item().size * prod(map(len, self.ranges[axis + 1 :]))
            part = builder.insert(arith.MuliOp(number, builder.index(stride), IndexType()))
            offset = builder.add(offset, part.result)
        self.each.place(buffer, offset, rewriter)


def per_iteration(each: Request, loop: Operation, order: ProgramOrder) -> PerIteration | None:
    """The request for the static `each` in all iterations of `loop` at once."""
    if (ranges := constant_ranges(loop)) is None:
        return None
    size = prod(map(len, ranges)) * each.item().size
    # With no iterations, the view in the body would be larger than its source.
    if not each.item().size <= size <= MOST_BYTES:
        return None
    return PerIteration(
        type=byte_buffer(size, each.type.space),
        size=Size(size),
        alignment=each.alignment,
        anchor=loop,
        first=order.position[loop],
        last=order.end(loop),
        each=each,
        ranges=ranges,
    )
