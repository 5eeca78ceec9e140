"""The tensor dialect. Tensors are values: no op changes one."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.destinations import BackedTensor, TensorOfBuffer
from xdsl_bufferization.checker.faults import Fault, FaultKind, shape_text
from xdsl_bufferization.checker.formats import dtype_of, static_shape
from xdsl_bufferization.checker.machine import Machine, pass_on, runs
from xdsl_bufferization.checker.ops.bodies import run_at, stacked
from xdsl_bufferization.checker.ops.elements import (
    ConcreteSlice,
    Container,
    as_element,
    check_alignment,
    in_bounds,
    kept_dimensions,
    load,
    out_of_bounds,
    position,
    read,
    store,
    write,
)
from xdsl_bufferization.checker.ops.operands import attribute, groups, mixed, numbers, result_shape
from xdsl_bufferization.checker.values import (
    Array,
    Data,
    Index,
    Shape,
    check_same_shape,
    index_value,
    merged,
)

runs("tensor.cast")(pass_on)


@runs("tensor.empty")
def _empty(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [machine.undefined(op.results[0].type, result_shape(machine, op, operands))]


@runs("tensor.splat")
def _splat(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    shape, dtype = result_shape(machine, op, operands[1:]), dtype_of(op.results[0].type)
    machine.reserve(shape, dtype.itemsize)
    return [as_element(machine, operands[0], dtype).broadcast(shape)]


@runs("tensor.from_elements", "vector.from_elements")
def _from_elements(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    type_ = op.results[0].type
    if not operands:
        return [machine.undefined(type_, static_shape(type_))]
    elements = [as_element(machine, operand, dtype_of(type_)) for operand in operands]
    return [reshaped(stacked(elements), static_shape(type_))]


@runs("tensor.dim", "memref.dim")
def _dim(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    container, (dim,) = operands[0], machine.integers(operands[1:])
    if not 0 <= dim < len(container.shape):
        raise out_of_bounds(container, f"dimension {dim}")
    return [index_value(container.shape[dim])]


@runs("tensor.rank", "memref.rank")
def _rank(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [index_value(len(operands[0].shape))]


@runs("tensor.extract", "memref.load")
def _extract(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    container, *indices = operands
    index = position(machine, container, indices)
    check_alignment(machine, op, container, index)
    return load(machine, op, container, index)


@runs("tensor.insert", "memref.store")
def _insert(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    value, container, *indices = operands
    index = position(machine, container, indices)
    check_alignment(machine, op, container, index)
    return store(machine, value, container, index)


@runs("tensor.extract_slice")
def _extract_slice(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    whole, *dynamic = operands
    part, kept = (
        ConcreteSlice.of(machine, op, dynamic).within(whole),
        machine.once(op, kept_dimensions),
    )
    result = reshaped(whole.at(part.elements), tuple(part.sizes[dim] for dim in kept))
    if isinstance(whole, BackedTensor) and whole.buffer.table is None:
        return [whole.part(op, result, part.reduced_view_of(whole.buffer, kept))]
    return [_view_of(whole, result)]


def _view_of(whole: Data, view: Data) -> Data:
    return TensorOfBuffer(view, whole.buffer) if isinstance(whole, TensorOfBuffer) else view


def placed(
    machine: Machine, op: Operation, source: Data, target: Container, dynamic: Sequence[Data]
) -> tuple[Data, Index]:
    """What an op that inserts a slice writes, and where."""
    part = ConcreteSlice.of(machine, op, dynamic).within(target)
    if [size for size in source.shape if size != 1] != [size for size in part.sizes if size != 1]:
        check_same_shape(source.shape, part.sizes)
    return reshaped(source, part.sizes), part.elements


@runs("tensor.insert_slice")
def _insert_slice(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, target, *dynamic = operands
    return write(machine, target, *placed(machine, op, source, target, dynamic))


def check_same_count(old: Shape, new: Shape) -> None:
    if prod(old) != prod(new) or any(size < 0 for size in new):
        raise Fault(FaultKind.WRONG_TYPE, f"reshapes {shape_text(old)} to {shape_text(new)}")


def reshaped(data: Data, shape: Shape) -> Data:
    if data.shape == shape:
        return data
    check_same_count(data.shape, shape)
    return _view_of(data, data.moved(lambda array: np.reshape(array, shape)))


def reassociation(op: Operation) -> list[list[int]]:
    return [numbers(group) for group in attribute(op, "reassociation").data]


def collapsed_shape(machine: Machine, op: Operation, shape: Shape) -> Shape:
    return tuple(prod(shape[dim] for dim in group) for group in machine.once(op, reassociation))


def expanded_shape(machine: Machine, op: Operation, operands: list[Any]) -> Shape:
    shape = mixed(machine, op, "static_output_shape", operands[1:])
    check_same_shape(operands[0].shape, collapsed_shape(machine, op, shape))
    return shape


@runs("tensor.collapse_shape")
def _collapse_shape(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [reshaped(operands[0], collapsed_shape(machine, op, operands[0].shape))]


@runs("tensor.expand_shape")
def _expand_shape(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [reshaped(operands[0], expanded_shape(machine, op, operands))]


def listed_shape(machine: Machine, sizes: Container) -> Shape:
    return tuple(machine.defined(read(machine, sizes)).tolist())


@runs("tensor.reshape")
def _reshape(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [reshaped(operands[0], listed_shape(machine, operands[1]))]


@runs("tensor.concat")
def _concat(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    dim, first = int(attribute(op, "dim").value.data), operands[0].shape
    for operand in operands:
        check_same_shape(operand.shape, (*first[:dim], operand.shape[dim], *first[dim + 1 :]))
    machine.reserve((sum(part.values.size for part in operands),), operands[0].values.itemsize)

    def concatenate(*parts: Array) -> Array:
        return np.concatenate(parts, dim)

    return [merged(concatenate, operands)]


def _generate_where(machine: Machine, op: Operation, tensor: Data, wanted: Array) -> Data:
    if not (count := int(np.count_nonzero(wanted))):
        return tensor
    points = np.nonzero(wanted) if tensor.shape else ()
    made = run_at(machine, op.regions[0], points, count, tensor.dtype)
    return tensor.updated((wanted,), made)


@runs("tensor.generate")
def _generate(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    tensor = machine.undefined(op.results[0].type, result_shape(machine, op, operands))
    return [_generate_where(machine, op, tensor, np.ones(tensor.shape, bool))]


@runs("tensor.pad")
def _pad(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    (source,), dynamic_low, dynamic_high = groups(op, operands)
    low = mixed(machine, op, "static_low", dynamic_low)
    high = mixed(machine, op, "static_high", dynamic_high)
    shape = tuple(map(sum, zip(low, source.shape, high, strict=True)))
    padded = machine.undefined(op.results[0].type, shape)
    inside = ConcreteSlice(low, source.shape, (1,) * len(shape)).within(padded).elements
    border = np.ones(shape, bool)
    border[inside] = False
    return [_generate_where(machine, op, padded.updated(inside, source), border)]


def _scattered(machine: Machine, whole: Data, indices: Data, dims: list[int]) -> Index:
    """The places that gather and scatter touch, in the shape that keeps sizes of 1."""
    coordinates = machine.defined(indices)
    sizes = [1 if dim in dims else size for dim, size in enumerate(whole.shape)]
    index: list[Any] = list(np.indices(sizes, sparse=True))
    for number, dim in enumerate(dims):
        index[dim] = coordinates[..., number].reshape(indices.shape[:-1] + (1,) * len(sizes))
    return in_bounds(whole, np.broadcast_arrays(*index))


@runs("tensor.gather")
def _gather(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, indices = operands
    dims = numbers(attribute(op, "gather_dims"))
    found = source.at(_scattered(machine, source, indices, dims))
    if len(found.shape) == len(static_shape(op.results[0].type)):
        return [found]
    rest = tuple(size for dim, size in enumerate(source.shape) if dim not in dims)
    return [reshaped(found, indices.shape[:-1] + rest)]


@runs("tensor.scatter")
def _scatter(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    source, target, indices = operands
    index = _scattered(machine, target, indices, numbers(attribute(op, "scatter_dims")))
    return write(machine, target, reshaped(source, index[0].shape), index)
