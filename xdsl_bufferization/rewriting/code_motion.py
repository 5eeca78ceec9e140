"""Moves ops up, as `analysis.availability` allows, and keeps their positions true."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import cast

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufferization.analysis.availability import is_speculatable, ops_to_move
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import is_arithmetic
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces import AllocationModel
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.guards import Guard
from xdsl_bufferization.interfaces.ownership import Flag, FlagBuilder
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_SIGN_DEPTH = 4
"""How many ops of arithmetic are looked through to prove a sign."""
_KEEP_SIGN = frozenset(
    f"arith.{name}"
    for name in ("addi", "muli", "minsi", "minui", "divsi", "divui", "ceildivsi", "ceildivui")
)


def make_available(
    rewriter: IRRewriter, order: ProgramOrder, ops: Sequence[Operation], anchor: Operation
) -> None:
    """Moves or inserts `ops`, as `ops_to_move` gives them, so that `anchor` can use them.

    One that stands in a block around `anchor` stays in that block.
    """
    before: dict[Operation, list[Operation]] = {}
    for op in ops:
        place = op.parent and op.parent.find_ancestor_op_in_block(anchor)
        before.setdefault(place or anchor, []).append(op)
    for place, members in before.items():
        for op in members:
            if op.parent is None:
                rewriter.insert(op, InsertPoint.before(place))
            else:
                rewriter.move_before(place, [op])
        order.insert(members)


def compute_before(
    rewriter: IRRewriter, order: ProgramOrder, values: Iterable[SSAValue], anchor: Operation
) -> None:
    """For values that `CodeMotion.ready_at` has found to be ready before `anchor`."""
    ops = ops_to_move(order, values, anchor, is_speculatable, most=None)
    assert ops is not None
    make_available(rewriter, order, ops, anchor)


def move_up(rewriter: IRRewriter, order: ProgramOrder, op: Operation, anchor: Operation) -> None:
    """Puts `op` before `anchor`, with the computation of its operands."""
    compute_before(rewriter, order, operands_of(op), anchor)
    make_available(rewriter, order, [op], anchor)


def guard_sizes(
    rewriter: IRRewriter, order: ProgramOrder, allocation: Operation, guards: Sequence[Guard]
) -> None:
    """Keeps the sizes of an allocation sane that has moved. `SizeGuards` gives the `guards`."""
    sizes = cast(AllocationModel, model_of(allocation)).dynamic_sizes(allocation)
    inputs = [value for guard in guards for value in guard.inputs]
    compute_before(rewriter, order, inputs, allocation)
    builder = FlagBuilder(allocation, Allocator(), rewriter.notify_inserted)
    runs = reduce(builder.both, [guard.build(builder) for guard in guards], cast(Flag, True))
    for i, size in enumerate(operands_of(allocation)):
        if size not in sizes:
            continue
        if runs is not True:
            sane = arith.SelectOp(builder.value(runs), size, builder.index(0))
        elif not guards and _may_be_negative(size, _SIGN_DEPTH):
            sane = arith.MaxSIOp(size, builder.index(0))
        else:
            continue
        rewriter.set_operand(allocation, i, builder.insert(sane).result)


def _may_be_negative(size: SSAValue, depth: int) -> bool:
    """For a size near those of a buffer. One that is not computed here is a size of that buffer."""
    op = size.owner
    if (constant := constant_of(size)) is not None:
        return constant < 0
    if not isinstance(op, Operation) or not is_arithmetic(op):
        return False
    if not depth or op.name not in _KEEP_SIGN:
        return True
    # The operands of a minimum need not be the size of anything.
    is_minimum = isinstance(op, arith.MinSIOp | arith.MinUIOp)
    return any(
        _may_be_negative(value, depth - 1) or (is_minimum and not _is_plain_size(value))
        for value in operands_of(op)
    )


def _is_plain_size(value: SSAValue) -> bool:
    return constant_of(value) is not None or type(value.owner) is memref.DimOp
