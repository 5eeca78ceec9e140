"""The memref ops that make a view. They touch no memory, so a freed source is no fault."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemRef, row_major
from xdsl_bufferization.checker.faults import FaultKind
from xdsl_bufferization.checker.formats import dtype_of, is_vector, natural_alignment
from xdsl_bufferization.checker.machine import Machine, pass_on, runs
from xdsl_bufferization.checker.ops.elements import ConcreteSlice, kept_dimensions, out_of_bounds
from xdsl_bufferization.checker.ops.operands import alignment_of, attribute, result_shape
from xdsl_bufferization.checker.ops.tensor import (
    check_same_count,
    collapsed_shape,
    expanded_shape,
    listed_shape,
    reassociation,
)
from xdsl_bufferization.checker.values import index_value

# The machine checks that the type of every result is true, so a cast has nothing left to do.
runs("memref.cast", "memref.memory_space_cast", "memref.distinct_objects")(pass_on)


@runs("memref.assume_alignment")
def _assume_alignment(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    (buffer,) = operands
    if 0 not in buffer.shape:
        first = buffer.address_of([0] * len(buffer.shape))
        machine.memory.check_aligned(buffer.allocation, first, alignment_of(op))
    return operands


@runs("memref.subview")
def _subview(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    part = ConcreteSlice.of(machine, op, operands[1:]).within(operands[0])
    return [part.reduced_view_of(operands[0], machine.once(op, kept_dimensions))]


@runs("memref.reinterpret_cast")
def _reinterpret_cast(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (offset,), sizes, strides = ConcreteSlice.of(machine, op, operands[1:])
    machine.memory.check_fits(sizes, 0)
    return [operands[0].view(sizes, strides, offset)]


@runs("memref.view")
def _view(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, (shift,) = operands[0], machine.integers(operands[1:2])
    shape, dtype = result_shape(machine, op, operands[2:]), dtype_of(op.results[0].type)
    view = MemRef(source.allocation, dtype, shape, row_major(shape), 0, source.base + shift)
    machine.memory.check_fits(shape, 0)
    if not view.size_in_bytes:
        return [view]
    if not 0 <= shift <= source.size_in_bytes - view.size_in_bytes:
        raise out_of_bounds(source, f"bytes {shift} to {shift + view.size_in_bytes - 1}")
    # Any buffer of bytes is taken to be aligned well enough for numbers, but not for vectors.
    alignment = natural_alignment(dtype)
    if is_vector(dtype):
        machine.memory.check_aligned(view.allocation, view.pointer, alignment)
    elif view.base % alignment:
        problem = f"puts elements that need an alignment of {alignment} at byte {view.base}"
        raise view.allocation.fault(FaultKind.MISALIGNED, problem)
    return [view]


@runs("memref.transpose")
def _transpose(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    source, order = operands[0], attribute(op, "permutation").data
    return [
        source.view(order.eval(source.shape, ()), order.eval(source.strides, ()), source.offset)
    ]


@runs("memref.expand_shape")
def _expand_shape(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, shape = operands[0], expanded_shape(machine, op, operands)
    strides = [
        stride * step
        for group, stride in zip(machine.once(op, reassociation), source.strides, strict=True)
        for step in row_major([shape[dim] for dim in group])
    ]
    return [source.view(shape, strides or row_major(shape), source.offset)]


@runs("memref.collapse_shape")
def _collapse_shape(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    source, strides = operands[0], list[int]()
    for group in machine.once(op, reassociation):
        innermost = max((dim for dim in group if source.shape[dim] != 1), default=group[-1])
        strides.append(source.strides[innermost])
        wanted: list[int | None] = [None] * len(source.shape)
        for dim, step in zip(group, row_major([source.shape[d] for d in group]), strict=True):
            wanted[dim] = step * strides[-1]
        if not source.has_strides(wanted):
            problem = f"joins dimensions {group} of a view with strides {list(source.strides)}"
            raise source.allocation.fault(FaultKind.WRONG_TYPE, problem)
    return [source.view(collapsed_shape(machine, op, source.shape), strides, source.offset)]


@runs("memref.reshape")
def _reshape(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, shape = operands[0], listed_shape(machine, operands[1])
    check_same_count(source.shape, shape)
    if not source.has_strides(row_major(source.shape)):
        problem = f"needs a view without gaps, and has the strides {list(source.strides)}"
        raise source.allocation.fault(FaultKind.WRONG_TYPE, problem)
    return [source.view(shape, row_major(shape), source.offset)]


@runs("memref.extract_strided_metadata")
def _metadata(machine: Machine, op: Operation, operands: list[MemRef]) -> Sequence[Any]:
    source = operands[0]
    numbers = (source.offset, *source.shape, *source.strides)
    return [source.view((), (), 0), *map(index_value, numbers)]
