"""Allocates, in a caller, the buffer that a result is written to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AffineMapAttr, MemRefType
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.size_formulas import Formula, Given, Step
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces import Allocator, BufferBuilder, BufferType
from xdsl_bufferization.interfaces.slices import Index


class Destination(NamedTuple):
    """What a caller must know to allocate one result."""

    type: Attribute
    sizes: Sequence[Formula]
    alignment: int


class Allocated(NamedTuple):
    allocation: SSAValue
    view: SSAValue
    """It has the type of the result."""


def has_affine_layout(type_: Attribute) -> bool:
    is_map = isinstance(cast(MemRefType, type_).layout, AffineMapAttr)
    return is_map and not BufferType.of(type_).is_identity


def is_allocated_densely(type_: Attribute) -> bool:
    """Whether a caller passes a buffer with the identity layout for this type."""
    wanted = BufferType.of(type_)
    return not has_affine_layout(type_) and wanted.with_identity_layout().fits(wanted)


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
        aligned = allocator if is_enough else replace(allocator, alignment=alignment)
        made.append(_allocate(BufferBuilder(call, aligned), type_, list(map(compute, sizes))))
    return made


def _allocate(builder: BufferBuilder, type_: Attribute, sizes: Sequence[Index]) -> Allocated:
    wanted = BufferType.of(type_)
    if has_affine_layout(type_):
        pairs = zip(sizes, wanted.shape, strict=True)
        dynamic = [builder.index(size) for size, known in pairs if known is None]
        buffer = builder.insert(builder.allocator.allocate(type_, dynamic)).results[0]
        return Allocated(buffer, buffer)
    dense = wanted.with_identity_layout()
    if is_allocated_densely(type_):
        buffer = builder.allocate(dense, sizes)
        return Allocated(buffer, builder.cast(buffer, type_))

    # The type promises gaps or an offset. Each dynamic stride steps over all that is laid out.
    extent: Index = 1
    strides: list[Index] = [stride or 0 for stride in wanted.all_strides]
    for size, stride in zip(sizes, strides, strict=True):
        if stride:
            steps = max(size - 1, 0) if isinstance(size, int) else size
            extent = builder.add(extent, builder.multiply(steps, stride))
    for axis in reversed(range(len(sizes))):
        if wanted.all_strides[axis] is None:
            strides[axis], extent = extent, builder.multiply(extent, sizes[axis])
    extent = builder.add(extent, wanted.offset or 0)
    flat = dense._replace(shape=(extent if isinstance(extent, int) else None,))
    buffer = builder.allocate(flat, [extent])
    return Allocated(buffer, builder.reinterpret(buffer, wanted, sizes, strides))
