"""The vector dialect. A scalable vector has its smallest size."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.arithmetic import combiner, select
from xdsl_bufferization.checker.ops.bodies import stacked
from xdsl_bufferization.checker.ops.elements import Container, in_bounds, read, write
from xdsl_bufferization.checker.ops.operands import attribute, groups, mixed, numbers
from xdsl_bufferization.checker.ops.tensor import reshaped
from xdsl_bufferization.checker.values import (
    Array,
    Data,
    Index,
    Shape,
    computed,
    dtype_of,
    element_type,
    format_of,
    index_value,
    static_shape,
)


def _shape(op: Operation) -> Shape:
    return static_shape(op.results[0].type)


def lanes_at(start: Sequence[int], shape: Shape, dims: Sequence[int | None] | None = None) -> Index:
    """The index of each lane. The vector's axes run along `dims`, by default the last ones."""
    index: list[Any] = [np.full(shape, number) for number in start]
    along = range(len(start) - len(shape), len(start)) if dims is None else dims
    for dim, steps in zip(along, np.indices(shape, sparse=True), strict=True):
        if dim is not None:
            index[dim] = index[dim] + steps
    return tuple(index)


def read_lanes(machine: Machine, source: Container, index: Index, on: Array, rest: Data) -> Data:
    if not on.any():
        return rest.broadcast(on.shape)
    found = read(machine, source, in_bounds(source, [places[on] for places in index]))
    return rest.broadcast(on.shape).updated((on,), found)


def write_lanes(machine: Machine, target: Container, index: Index, on: Array, vector: Data):
    places = in_bounds(target, [places[on] for places in index])
    lanes = vector.at((on,))
    return write(machine, target, lanes if index else reshaped(lanes, ()), places)


def _transfer(
    machine: Machine, op: Operation, whole: Container, start: list[Data], shape: Shape, masks: Any
) -> tuple[Index, Array]:
    """The index of each lane, and which lanes take part."""
    results = attribute(op, "permutation_map").data.results
    dims = [result.position if isinstance(result, AffineDimExpr) else None for result in results]
    index, on = lanes_at(machine.integers(start), shape, dims), np.ones(shape, bool)
    for dim, promised in zip(dims, numbers(attribute(op, "in_bounds")), strict=True):
        if dim is not None and not promised:
            on &= (index[dim] >= 0) & (index[dim] < whole.shape[dim])
    # The axes of a mask are in the order of the memory's, and it has none that is broadcast.
    used = sorted(dim for dim in dims if dim is not None)
    for mask in [*masks, *filter(None, [machine.mask])]:
        lanes = np.indices(shape, sparse=True)
        on &= machine.defined(mask)[tuple(lanes[dims.index(dim)] for dim in used)]
    return index, on


@runs("vector.transfer_read")
def _transfer_read(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (source,), start, (padding,), masks = groups(op, operands)
    if padding.shape:
        raise CannotCheck("transfers from a memref or tensor of vectors are not supported")
    index, on = _transfer(machine, op, source, start, _shape(op), masks)
    return [read_lanes(machine, source, index, on, padding)]


@runs("vector.transfer_write")
def _transfer_write(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (vector,), (target,), start, masks = groups(op, operands)
    index, on = _transfer(machine, op, target, start, vector.shape, masks)
    return write_lanes(machine, target, index, on, vector)


@runs("vector.load")
def _load(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, *start = operands
    index = in_bounds(source, lanes_at(machine.integers(start), _shape(op)))
    return [read(machine, source, index).broadcast(_shape(op))]


@runs("vector.store")
def _store(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    vector, target, *start = operands
    shape: Shape = vector.shape
    index = lanes_at(machine.integers(start), shape)
    return write_lanes(machine, target, index, np.ones(shape, bool), vector)


_MASKED_READS = ("vector.maskedload", "vector.gather", "vector.expandload")


@runs(*_MASKED_READS, "vector.maskedstore", "vector.scatter", "vector.compressstore")
def _masked_access(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    whole, *start, mask, vector = operands
    on = machine.defined(mask)
    if op.name in ("vector.gather", "vector.scatter"):
        *outer, last = lanes_at(machine.integers(start[:-1]), on.shape, [None] * on.ndim)
        index = (*outer, last + start[-1].values)
        machine.defined(start[-1].at((on,)))
    else:
        index = lanes_at(machine.integers(start), on.shape)
    if op.name in ("vector.expandload", "vector.compressstore"):
        index = (*index[:-1], index[-1] - np.cumsum(~on, -1))
    if op.name in _MASKED_READS:
        return [read_lanes(machine, whole, index, on, vector)]
    return write_lanes(machine, whole, index, on, vector)


@runs("vector.mask")
def _mask(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    mask, *pass_through = operands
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
    rows = [v.at((n,) if v.shape else ()) for v in operands for n in range(prod(v.shape[:1]))]
    return [stacked([rows[number] for number in numbers(attribute(op, "mask"))])]


@runs("vector.vscale")
def _vscale(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return [index_value(1)]


@runs("vector.bitcast")
def _bitcast(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    (vector,), dtype = operands, dtype_of(op.results[0].type)
    if vector.values.nbytes != prod(_shape(op)) * dtype.itemsize:
        raise CannotCheck("its elements are no whole bytes")
    lanes = np.frombuffer(vector.values.tobytes(), dtype).reshape(_shape(op))
    return [computed(lanes, [vector.moved(np.max)])]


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


@runs("vector.print", "printf.print_format", "printf.print_char", "printf.print_int")
def _print(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """Prints nothing, but what it would print must be defined."""
    for operand in operands:
        machine.defined(read(machine, operand))
    return ()
