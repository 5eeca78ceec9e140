"""Turns small heap allocations into stack allocations.

Invariant: a promoted buffer is dead when its stack frame or `memref.alloca_scope` ends, and all the
buffers that its op makes in that frame keep to the limit together. So no loop can overflow the
stack, not even a parallel one that is lowered to a sequential loop.
"""

from math import prod
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.iterations import constant_ranges
from xdsl_bufferization.analysis.order import Loop
from xdsl_bufferization.analysis.sizes import element_bytes, round_up
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.dialects.layouts import plus, times
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.interfaces.data import AllocationModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.hoisting.loops import Hoist, LoopHoisting


def _frame_of(op: Operation) -> Operation:
    """The op at whose end a stack buffer made at `op` goes away."""
    while type(op) not in (memref.AllocaScopeOp, func.FuncOp):
        op = cast(Operation, op.parent_op())
    return op


def _outliving(aliases: Aliases) -> set[SSAValue]:
    """The roots that are freed, or that may be needed after their frame has ended."""
    found = aliases.escaping(tolerated=frozenset({Escape.INVARIANT}))
    order = aliases.order
    for op in order.ops:
        if type(op) is memref.AllocaScopeOp:
            inside = range(order.position[op], order.end(op) + 1)
            results = [result for result in op.results if result in aliases.flow.arriving]
            found.update(
                aliases.flow.upstream(results, admits=lambda v, r=inside: order.defined_at(v) in r)
            )
    return found


class StackLimits(NamedTuple):
    bytes: int
    rank: int
    """Of a buffer whose dynamic sizes all come from `memref.rank`."""

    def allow(self, op: Operation, count: int = 1) -> bool:
        """Whether so many buffers of `op` may be on the stack."""
        if type(op) is not memref.AllocOp:
            return False
        buffer = BufferType.of(op.results[0].type)
        if (element := element_bytes(buffer.element)) is None:
            return False
        if not buffer.is_static:
            by_rank = all(type(size.owner) is memref.RankOp for size in operands_of(op))
            return by_rank and len(buffer.shape) <= self.rank and count == 1
        span = _elements_spanned(buffer)
        if span is None:
            return False
        alignment = cast(AllocationModel, model_of(op)).alignment(op) or 1
        padded = round_up(max(span * element, 1), alignment)
        return (count - 1) * padded + span * element <= self.bytes


def _elements_spanned(buffer: BufferType) -> int | None:
    if 0 in buffer.shape:
        return 0
    span = plus(buffer.offset, 1)
    for size, stride in zip(buffer.shape, buffer.all_strides, strict=True):
        span = plus(span, times(plus(size, -1), stride and abs(stride)))
    return span


def promote_to_stack(aliases: Aliases, limits: StackLimits, rewriter: IRRewriter) -> None:
    """Allocations in sequential loops are hoisted, or else left on the heap."""
    order, outliving = aliases.order, _outliving(aliases)
    hoisting = LoopHoisting(aliases, rewriter)
    chosen: list[Operation] = []
    hoists: list[Hoist] = []
    for op in order.ops:
        if not limits.allow(op) or op.results[0] in outliving:
            continue
        frame_start = order.position.get(_frame_of(op), 0)
        hoist = hoisting.plan(op, on_stack=False, limit=frame_start)
        loop = order.loop_around(op) if hoist is None else hoist.loop.parent
        if (runs := _runs_in_frame(loop, frame_start)) is not None and limits.allow(op, runs):
            chosen.append(op)
            hoists += [hoist] if hoist else []
    hoisting.carry_out(hoists)
    for op in chosen:
        promoted = memref.AllocaOp.create(
            operands=operands_of(op),
            result_types=op.result_types,
            properties=op.properties,
            attributes=op.attributes,
        )
        rewriter.replace(op, rewriter.builder(op).insert(promoted).results)


def _runs_in_frame(loop: Loop | None, frame_start: int) -> int | None:
    """How often an op in `loop` runs at most in one frame, if only constant parallel loops say."""
    runs = 1
    while loop is not None and loop.start > frame_start:
        if loop.op is None or (ranges := constant_ranges(loop.op)) is None:
            return None
        runs *= prod(map(len, ranges))
        loop = loop.parent
    return max(runs, 1)
