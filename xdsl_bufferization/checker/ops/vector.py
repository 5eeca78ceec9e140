"""The vector ops that touch no memory. A scalable vector has its smallest size."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.formats import element_type, format_of, static_shape
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.arithmetic import combiner, select
from xdsl_bufferization.checker.ops.bodies import stacked
from xdsl_bufferization.checker.ops.elements import in_bounds
from xdsl_bufferization.checker.ops.operands import attribute, mixed, numbers
from xdsl_bufferization.checker.ops.tensor import reshaped
from xdsl_bufferization.checker.ops.vector_memory import lanes_at
from xdsl_bufferization.checker.values import Data, Index, Shape, index_value


def _shape(op: Operation) -> Shape:
    return static_shape(op.results[0].type)


@runs("vector.mask")
def _mask(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    mask, *pass_through = operands
    machine.defined(mask)
    machine.mask = mask
    results = machine.run(op.regions[0])
    machine.mask = None
    return [select(mask.values, results[0], pass_through[0])] if pass_through else results


@runs("vector.create_mask", "vector.constant_mask")
def _create_mask(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    bounds = machine.integers(operands) or numbers(attribute(op, "mask_dim_sizes"))
    mask = np.zeros(_shape(op) or (1,), bool)
    mask[tuple(slice(max(bound, 0)) for bound in bounds)] = True
    return [Data(mask.reshape(_shape(op)))]


@runs("vector.broadcast", "vector.splat")
def _broadcast(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [operands[0].broadcast(_shape(op))]


@runs("vector.shape_cast")
def _shape_cast(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [reshaped(operands[0], _shape(op))]


@runs("vector.transpose")
def _transpose(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [operands[0].moved(lambda a: a.transpose(numbers(attribute(op, "permutation"))))]


@runs("vector.shuffle")
def _shuffle(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    vectors = [vector if vector.shape else reshaped(vector, (1,)) for vector in operands]
    rows = [vector.at((n,)) for vector in vectors for n in range(vector.shape[0])]
    poison = machine.undefined(op.results[0].type, rows[0].shape)
    return [stacked([rows[n] if n >= 0 else poison for n in numbers(attribute(op, "mask"))])]


@runs("vector.vscale")
def _vscale(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [index_value(1)]


@runs("vector.step")
def _step(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [Data(np.arange(*_shape(op), dtype=np.int64))]


@runs("vector.to_elements")
def _to_elements(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [operands[0].at(index) for index in np.ndindex(operands[0].shape)]


@runs("vector.extract_strided_slice")
def _extract_slice(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    ranges = zip(numbers(attribute(op, "offsets")), _shape(op), strict=False)
    return [operands[0].at(tuple(slice(start, start + size) for start, size in ranges))]


@runs("vector.insert_strided_slice")
def _insert_slice(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    part, vector = operands
    return [vector.updated(lanes_at(numbers(attribute(op, "offsets")), part.shape), part)]


def _position(machine: Machine, op: Operation, vector: Data, dynamic: list[Data]) -> Index:
    index = mixed(machine, op, "static_position", dynamic)
    return in_bounds(vector, index + (0,) * (len(vector.shape) - len(index)))[: len(index)]


@runs("vector.extract")
def _extract(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    vector, *dynamic = operands
    return [reshaped(vector.at(_position(machine, op, vector, dynamic)), _shape(op))]


@runs("vector.insert")
def _insert(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    part, vector, *dynamic = operands
    return [vector.updated(_position(machine, op, vector, dynamic), part)]


def _combiner(op: Operation) -> Callable[[list[Data]], Data]:
    kind = attribute(op, "kind")
    return combiner("add" if kind is None else str(kind.data), op.results[0].type)


def _reduced(machine: Machine, op: Operation, lanes: Data, kept: list[int], start: Data | None):
    """Combines along all axes but `kept`, which give the result its axes in that order."""
    order = [axis for axis in range(len(lanes.shape)) if axis not in kept] + kept
    shape, combine = (-1, *[lanes.shape[axis] for axis in kept]), machine.once(op, _combiner)
    rows = lanes.moved(lambda a: np.transpose(a, order).reshape(shape))
    parts = [rows.at((n,)) for n in range(rows.shape[0])]
    if machine.mask is None:
        return reduce(lambda a, b: combine([a, b]), parts if start is None else [start, *parts])
    total = start
    for part, on in zip(parts, machine.mask.values.transpose(order).reshape(shape), strict=True):
        if total is not None:
            total = select(on, combine([total, part]), total)
        elif on:
            total = part
    return total or Data(np.zeros((), lanes.values.dtype))


@runs("vector.reduction")
def _reduction(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [_reduced(machine, op, operands[0], [], operands[1] if operands[1:] else None)]


@runs("vector.multi_reduction")
def _multi_reduction(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    dropped = numbers(attribute(op, "reduction_dims"))
    kept = [axis for axis in range(len(operands[0].shape)) if axis not in dropped]
    return [_reduced(machine, op, operands[0], kept, operands[1])]


@runs("vector.contract")
def _contract(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    maps = [entry.data for entry in attribute(op, "indexing_maps").data]
    axes: list[list[int]] = [[result.position for result in map_.results] for map_ in maps]
    sizes = dict(zip(axes[0] + axes[1], operands[0].shape + operands[1].shape, strict=True))
    grid = np.indices([sizes[dim] for dim in sorted(sizes)], sparse=True)
    wide = format_of(element_type(op.results[0].type))

    def factor(number: int) -> Data:
        lanes = operands[number].at(tuple(grid[dim] for dim in axes[number]))
        narrow = format_of(element_type(op.operands[number].type))
        return Data(wide.encode(narrow.decode(lanes.values)), lanes.taint)

    products = combiner("mul", op.results[0].type)([factor(0), factor(1)])
    return [_reduced(machine, op, products, axes[2], operands[2])]


@runs("vector.outerproduct")
def _outer_product(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    column, row, *start = operands
    column = reshaped(column, column.shape + (1,) * len(row.shape))
    products = combiner("mul", op.results[0].type)([column, row])
    total = _combiner(op)([start[0], products]) if start else products
    return [select(machine.mask.values, total, start[0]) if machine.mask and start else total]
