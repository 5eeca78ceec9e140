"""The vector ops that read and write a tensor or a buffer."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.checker.buffers import MemRef, row_major
from xdsl_bufferization.checker.faults import FaultKind
from xdsl_bufferization.checker.formats import is_vector, pack_vectors, static_shape, unpack_vectors
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.elements import (
    Container,
    as_element,
    check_alignment,
    in_bounds,
    load,
    read,
    store,
    write,
)
from xdsl_bufferization.checker.ops.operands import attribute, groups, numbers
from xdsl_bufferization.checker.ops.tensor import reshaped
from xdsl_bufferization.checker.values import Array, Data, Index, Shape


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
    for mask in masks if machine.mask is None else [*masks, machine.mask]:
        lanes = np.indices(shape, sparse=True)
        on &= machine.defined(mask)[tuple(lanes[dims.index(dim)] for dim in used)]
    return index, on


@runs("vector.transfer_read")
def _transfer_read(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (source,), start, (padding,), masks = groups(op, operands)
    shape = static_shape(op.results[0].type)
    if not is_vector(source.dtype):
        index, on = _transfer(machine, op, source, start, shape, masks)
        return [read_lanes(machine, source, index, on, padding)]
    # The last axes of the result are those of an element, which the padding is one of.
    outer = shape[: len(shape) - len(padding.shape)]
    index, on = _transfer(machine, op, source, start, outer, masks)
    elements = read_lanes(machine, source, index, on, pack_vectors(padding, source.dtype))
    return [unpack_vectors(elements, padding.shape)]


@runs("vector.transfer_write")
def _transfer_write(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (vector,), (target,), start, masks = groups(op, operands)
    elements = as_element(machine, vector, target.dtype)
    index, on = _transfer(machine, op, target, start, elements.shape, masks)
    return write_lanes(machine, target, index, on, elements)


def _check_adjacent(container: Container) -> None:
    """Unlike a transfer, a plain vector access steps through memory element by element."""
    if not isinstance(container, MemRef) or not container.shape:
        return
    strides = [None] * (len(container.shape) - 1) + [1]
    if container.table is not None or not container.has_strides(strides):
        problem = "needs adjacent elements, and the last dimension has gaps"
        raise container.allocation.fault(FaultKind.WRONG_TYPE, problem)


def _lanes(
    machine: Machine, op: Operation, buffer: MemRef, start: Sequence[int], shape: Shape
) -> Index:
    """Where a `vector.load` or `store` finds its lanes, or the one element that holds them."""
    if is_vector(buffer.dtype) or prod(shape) == 1:
        index = in_bounds(buffer, start)
    else:
        index = in_bounds(buffer, lanes_at(start, shape))
        _check_adjacent(buffer)
    check_alignment(machine, op, buffer, tuple(start))
    return index


def load_vector(machine: Machine, op: Operation, source: MemRef, start: Sequence[int]) -> list[Any]:
    shape = static_shape(op.results[0].type)
    (vector,) = load(machine, op, source, _lanes(machine, op, source, start, shape))
    return [vector.broadcast(shape)]


def store_vector(
    machine: Machine, op: Operation, vector: Data, target: MemRef, start: Sequence[int]
) -> list[Data]:
    index = _lanes(machine, op, target, start, vector.shape)
    if not is_vector(target.dtype) and prod(vector.shape) == 1:
        vector = reshaped(vector, ())
    return store(machine, vector, target, index)


@runs("vector.load")
def _load(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, *start = operands
    return load_vector(machine, op, source, machine.integers(start))


@runs("vector.store")
def _store(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    vector, target, *start = operands
    return store_vector(machine, op, vector, target, machine.integers(start))


@runs("vector.maskedload", "vector.expandload", "vector.maskedstore", "vector.compressstore")
def _masked_access(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    whole, *given_start, mask, vector = operands
    on, start = machine.defined(mask), machine.integers(given_start)
    index = lanes_at(start, on.shape)
    if op.name in ("vector.expandload", "vector.compressstore"):
        index = (*index[:-1], index[-1] - np.cumsum(~on, -1))
    if on.any():
        _check_adjacent(whole)
        check_alignment(machine, op, whole, tuple(start))
    if op.name.endswith("load"):
        return [read_lanes(machine, whole, index, on, vector)]
    return write_lanes(machine, whole, index, on, vector)


@runs("vector.gather", "vector.scatter")
def _indexed_access(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    whole, *start, offsets, mask, vector = operands
    on = machine.defined(mask)
    if machine.mask is not None:
        on = on & machine.mask.values
    machine.defined(offsets.at((on,)))
    index = list(lanes_at(machine.integers(start), on.shape, [None] * on.ndim))
    index[-1] = index[-1] + np.where(on, offsets.values, 0)
    if on.any():
        _check_adjacent(whole)
        _carry_into_rows(whole, index)
        check_alignment(machine, op, whole, in_bounds(whole, [places[on] for places in index]))
    if op.name == "vector.gather":
        return [read_lanes(machine, whole, tuple(index), on, vector)]
    return write_lanes(machine, whole, tuple(index), on, vector)


def _carry_into_rows(whole: Container, index: list[Any]) -> None:
    """An offset past the end of a row goes on in the next one, where the rows have no gaps."""
    if 0 in whole.shape:
        return
    if isinstance(whole, MemRef) and not whole.has_strides(row_major(whole.shape)):
        return
    for dim in range(len(index) - 1, 0, -1):
        carry, index[dim] = np.divmod(index[dim], whole.shape[dim])
        index[dim - 1] = index[dim - 1] + carry
