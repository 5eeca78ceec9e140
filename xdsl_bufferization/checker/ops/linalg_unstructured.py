"""The linalg ops that have no body and no indexing maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.formats import element_type, format_of
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.elements import read, write
from xdsl_bufferization.checker.ops.operands import attribute, groups, numbers
from xdsl_bufferization.checker.ops.vector_memory import read_lanes, write_lanes
from xdsl_bufferization.checker.values import Array, Data, Index, Shape, check_same_shape, computed


@runs("linalg.softmax")
def _softmax(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, axis = read(machine, operands[0]), attribute(op, "dimension").value.data
    check_same_shape(source.shape, operands[1].shape)
    format_ = format_of(element_type(op.operands[0].type))
    numbers = format_.decode(source.values)
    powers = np.exp(numbers - numbers.max(axis, keepdims=True, initial=-np.inf))
    rows = source.moved(lambda array: array.max(axis, keepdims=True, initial=0))
    # In order: the rounding of NumPy's `sum` depends on the other dimensions.
    sums = powers.cumsum(axis).take([-1], axis) if powers.size else powers
    result = computed(format_.encode(powers / sums), [rows])
    return write(machine, operands[1], result)


def _unpacked_places(op: Operation, packed: Shape, plain: Shape) -> tuple[Index, Array]:
    """Where each packed element is in the plain tensor, and which ones are no padding."""
    grid, rank = np.indices(packed), len(plain)
    order = attribute(op, "outer_dims_perm")
    outer = (order and numbers(order)) or list(range(rank))
    index = [grid[outer.index(dim)] for dim in range(rank)]
    for axis, dim in enumerate(numbers(attribute(op, "inner_dims_pos")), rank):
        index[dim] = index[dim] * packed[axis] + grid[axis]
    inside = np.ones(packed, bool)
    for places, size in zip(index, plain, strict=True):
        inside &= places < size
    return tuple(index), inside


@runs("linalg.pack")
def _pack(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    (plain,), (packed,), padding, _ = groups(op, operands)
    rest = padding[0] if padding else machine.undefined(op.results[0].type, ())
    return [read_lanes(machine, plain, *_unpacked_places(op, packed.shape, plain.shape), rest)]


@runs("linalg.unpack")
def _unpack(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    packed, plain = operands[:2]
    return write_lanes(machine, plain, *_unpacked_places(op, packed.shape, plain.shape), packed)
