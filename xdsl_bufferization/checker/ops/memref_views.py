"""The memref ops that make a view. They touch no memory, so a freed source is no fault."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import Buffer, row_major
from xdsl_bufferization.checker.faults import FaultKind
from xdsl_bufferization.checker.machine import Machine, pass_on, runs
from xdsl_bufferization.checker.ops.elements import Slice, kept_dimensions, out_of_bounds
from xdsl_bufferization.checker.ops.operands import attribute, result_shape
from xdsl_bufferization.checker.ops.tensor import (
    check_same_count,
    collapsed_shape,
    expanded_shape,
    listed_shape,
    reassociation,
)
from xdsl_bufferization.checker.values import dtype_of, index_value

# The machine checks that the type of every result is true, so a cast has nothing left to do.
runs("memref.cast", "memref.memory_space_cast", "memref.distinct_objects")(pass_on)


@runs("memref.assume_alignment")
def _assume_alignment(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
    buffer, alignment = operands[0], attribute(op, "alignment").value.data
    if buffer.base % alignment:
        problem = f"assumes an alignment of {alignment} for a view at byte {buffer.base}"
        raise buffer.allocation.fault(FaultKind.WRONG_TYPE, problem)
    return operands


@runs("memref.subview")
def _subview(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    part = Slice.of(machine, op, operands[1:]).within(operands[0]).view_of(operands[0])
    kept = machine.once(op, kept_dimensions)
    return [part.view([part.shape[d] for d in kept], [part.strides[d] for d in kept], part.offset)]


@runs("memref.reinterpret_cast")
def _reinterpret_cast(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (offset,), sizes, strides = Slice.of(machine, op, operands[1:])
    return [operands[0].view(sizes, strides, offset)]


@runs("memref.view")
def _view(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, (shift,) = operands[0], machine.integers(operands[1:2])
    shape, dtype = result_shape(machine, op, operands[2:]), dtype_of(op.results[0].type)
    view = Buffer(source.allocation, dtype, shape, row_major(shape), 0, source.base + shift)
    if view.size_in_bytes and not 0 <= shift <= source.size_in_bytes - view.size_in_bytes:
        raise out_of_bounds(source, f"bytes {shift} to {shift + view.size_in_bytes - 1}")
    return [view]


@runs("memref.transpose")
def _transpose(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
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
def _collapse_shape(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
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
    return [source.view(shape, row_major(shape), source.offset)]


@runs("memref.extract_strided_metadata")
def _metadata(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
    source = operands[0]
    numbers = (source.offset, *source.shape, *source.strides)
    return [source.view((), (), 0), *map(index_value, numbers)]


@runs("memref.extract_aligned_pointer_as_index")
def _pointer(machine: Machine, op: Operation, operands: list[Buffer]) -> Sequence[Any]:
    return [index_value(operands[0].pointer)]
