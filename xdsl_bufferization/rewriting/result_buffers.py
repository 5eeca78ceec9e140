"""Allocates, in a caller, the buffer that a result is written to."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.layouts import can_allocate_opaque
from xdsl_bufferization.analysis.size_formulas import Arithmetic, Formula, Given
from xdsl_bufferization.interfaces import Allocator, BufferType
from xdsl_bufferization.interfaces.allocator import with_alignment
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.allocation import Allocated, allocate_for
from xdsl_bufferization.rewriting.rewriter import IRRewriter


class ResultAllocation(NamedTuple):
    """What a caller must know to allocate one result."""

    type: Attribute
    sizes: Sequence[Formula]
    alignment: int


def can_allocate(type_: Attribute) -> bool:
    """Whether a caller can make a buffer with this layout."""
    buffer = BufferType.of(type_)
    if buffer.is_opaque:
        return can_allocate_opaque(buffer)
    return all(number is None or number >= 0 for number in (buffer.offset, *buffer.all_strides))


def allocate_before(
    rewriter: IRRewriter,
    call: Operation,
    destinations: Sequence[ResultAllocation],
    allocator: Allocator,
) -> list[Allocated]:
    builder, operands = rewriter.builder(call, allocator), operands_of(call)
    computed: dict[Given | Arithmetic, Index] = {}

    def compute(formula: Formula) -> Index:
        if isinstance(formula, int):
            return formula
        if formula not in computed:
            computed[formula] = build(formula)
        return computed[formula]

    def build(formula: Given | Arithmetic) -> Index:
        if isinstance(formula, Given):
            given = operands[formula.argument]
            return given if formula.dimension is None else builder.size(given, formula.dimension)
        op = formula.op.create(
            operands=[builder.index(compute(operand)) for operand in formula.operands],
            result_types=[formula.type],
            properties=dict(formula.properties),
        )
        return builder.insert(op).results[0]

    made: list[Allocated] = []
    for type_, sizes, alignment in destinations:
        is_enough = alignment <= (allocator.alignment or 0)
        aligned = allocator if is_enough else with_alignment(allocator, alignment)
        known = list(map(compute, sizes))
        allocation, view = allocate_for(rewriter.builder(call, aligned), type_, known)
        made.append(Allocated(allocation, builder.cast(view, type_)))
    return made
