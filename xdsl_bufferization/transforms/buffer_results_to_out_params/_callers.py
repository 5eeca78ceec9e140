"""Allocates, in a caller, the buffer that a result is written to."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AffineMapAttr, MemRefType
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.analysis.size_formulas import Formula, Given, Step
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces import Allocator, BufferBuilder, BufferType
from xdsl_bufferization.interfaces.allocator import with_alignment
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.transforms.layouts import Allocated, allocate_for, has_affine_layout


class Destination(NamedTuple):
    """What a caller must know to allocate one result."""

    type: Attribute
    sizes: Sequence[Formula]
    alignment: int


def can_allocate(type_: Attribute) -> bool:
    """Whether a caller can make a buffer with this layout."""
    if has_affine_layout(type_):
        return not cast(AffineMapAttr, cast(MemRefType, type_).layout).data.num_symbols
    buffer = BufferType.of(type_)
    return all(number is None or number >= 0 for number in (buffer.offset, *buffer.all_strides))


def allocate_before(
    call: Operation, destinations: Sequence[Destination], allocator: Allocator
) -> list[Allocated]:
    builder, operands = BufferBuilder(call, allocator), operands_of(call)
    computed: dict[Given | Step, Index] = {}

    def compute(formula: Formula) -> Index:
        if isinstance(formula, int):
            return formula
        if formula not in computed:
            computed[formula] = build(formula)
        return computed[formula]

    def build(formula: Given | Step) -> Index:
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
        allocation, view = allocate_for(BufferBuilder(call, aligned), type_, known)
        made.append(Allocated(allocation, builder.cast(view, type_)))
    return made
