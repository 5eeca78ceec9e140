"""Structured linalg ops, from their indexing maps and their body.

The meaning is that of the plain loop nest, in order. Loops that index every output run as one
NumPy step, but only where no iteration can see what another one wrote.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from xdsl.dialects.linalg.attrs import IteratorType
from xdsl.ir import Operation, Region
from xdsl.ir.affine import AffineDimExpr, AffineMap

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.faults import Fault, FaultKind
from xdsl_bufferization.checker.formats import format_of, is_number
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.affine import evaluate
from xdsl_bufferization.checker.ops.bodies import takes_arrays
from xdsl_bufferization.checker.ops.elements import (
    Container,
    from_element,
    in_bounds,
    read,
    store,
    write,
)
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.values import Data, Index, Shape, index_value
from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS, structure


@dataclass(frozen=True)
class _LoopNest:
    maps: list[AffineMap]
    body: Region
    inputs: int
    is_read: list[bool]
    """For each operand, whether the body uses its element."""
    independent: list[int]
    """The loops whose iterations write different elements of every output."""
    parallel: list[int]
    """Those of them that may run in any order."""
    takes_arrays: bool


def is_structured(op: Operation) -> bool:
    return isinstance(op, STRUCTURED_OPS)


def _nest(op: Operation) -> _LoopNest:
    form = structure(op)
    maps, body, inputs = list(form.indexing_maps), op.regions[0], len(form.inputs)
    is_read = [arg.first_use is not None for arg in body.block.args]
    written = [map_.results for map_ in maps[inputs:]]
    loops = range(maps[0].num_dims if maps else 0)
    independent = [d for d in loops if all(AffineDimExpr(d) in results for results in written)]
    simple = all(
        {dim.position for dim in result.dfs() if isinstance(dim, AffineDimExpr)} <= {*independent}
        for results in written
        for result in results
    )
    numeric = all(is_number(format_of(arg.type).dtype) for arg in body.block.args)
    parallel = [d for d in independent if form.iterator_types[d] is IteratorType.PARALLEL]
    at_once = simple and numeric and takes_arrays(body)
    return _LoopNest(maps, body, inputs, is_read, independent, parallel, at_once)


def _loop_sizes(nest: _LoopNest, operands: Sequence[Container]) -> Shape:
    sizes: dict[int, int] = {}
    for number, (map_, operand) in enumerate(zip(nest.maps, operands, strict=True)):
        for result, size in zip(map_.results, operand.shape, strict=False):
            if type(result) is AffineDimExpr and sizes.setdefault(result.position, size) != size:
                problem = (
                    f"runs a loop {sizes[result.position]} times, but operand {number} has {size}"
                )
                raise Fault(FaultKind.OUT_OF_BOUNDS, f"{problem} elements along it")
    return tuple(sizes[dim] for dim in range(len(sizes)))


def _has_hazard(
    machine: Machine, nest: _LoopNest, operands: Sequence[Container], loops: int
) -> bool:
    """Whether an iteration may read or write what another one writes."""
    loads = [op for op in nest.body.ops if op.name == "memref.load" and nest.takes_arrays]
    loaded = [machine.value(load.operands[0]) for load in loads]
    for number, output in enumerate(operands[nest.inputs :], nest.inputs):
        if not isinstance(output, MemRef):
            continue
        if any(map(output.overlaps, loaded)) or (nest.is_read[number] and output.overlaps_itself):
            return True
        for other, operand in enumerate(operands[:number]):
            is_used = nest.is_read[other] or other >= nest.inputs
            if is_used and isinstance(operand, MemRef) and operand.overlaps(output):
                in_step = operand.is_same_view(output) and nest.maps[other] == nest.maps[number]
                if not in_step or len(nest.independent) < loops or output.overlaps_itself:
                    return True
    return False


def _check_order(machine: Machine, nest: _LoopNest, operands: list[Any], sizes: Shape) -> None:
    """Notes where a parallel iteration reads a byte that another one writes."""
    machine.reserve(sizes, 8)
    grid = np.indices(sizes, sparse=True)
    iteration = np.zeros(sizes, np.int64)
    for dim in nest.parallel:
        iteration = iteration * sizes[dim] + grid[dim]

    def place(number: int) -> Index:
        index = in_bounds(operands[number], evaluate(nest.maps[number], grid))
        return operands[number].locate(tuple(np.broadcast_to(places, sizes) for places in index))

    for number, output in enumerate(operands[nest.inputs :], nest.inputs):
        if not isinstance(output, MemRef) or not output.shape:
            continue
        writers = np.full(output.allocation.size, -1, np.int64)
        output.bytes_in(writers)[place(number)] = iteration[..., None]
        for other, operand in enumerate(operands):
            if nest.is_read[other] and isinstance(operand, MemRef) and operand.overlaps(output):
                writer = operand.bytes_in(writers)[place(other)]
                if np.any((writer >= 0) & (writer != iteration[..., None])):
                    problem = (
                        f"reads, as operand {other}, memory that another of its "
                        f"parallel iterations writes as operand {number}"
                    )
                    machine.memory.note_order_dependence(output, problem)


def run_structured(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    nest = machine.once(op, _nest)
    sizes = _loop_sizes(nest, operands)
    if 0 in sizes:
        return [output for output in operands[nest.inputs :] if isinstance(output, Data)]
    for operand in operands:
        if isinstance(operand, MemRef):
            machine.memory.check_live(operand)
    machine.spend(prod(sizes) >> 12)
    if has_hazard := _has_hazard(machine, nest, operands, len(sizes)):
        _check_order(machine, nest, operands, sizes)
    at_once = nest.takes_arrays and not has_hazard
    outer = machine.loop_indices
    results = (_run_on_arrays if at_once else _run_on_scalars)(machine, op, nest, operands, sizes)
    machine.loop_indices = outer
    return results


def _run_on_scalars(
    machine: Machine, op: Operation, nest: _LoopNest, operands: list[Any], sizes: Shape
) -> list[Data]:
    memory, parameters = machine.memory, nest.body.block.args
    outputs = operands[nest.inputs :]
    buffers = [out if isinstance(out, MemRef) else memory.holding(op, out) for out in outputs]
    places = [*operands[: nest.inputs], *buffers]

    def element(number: int, point: Shape) -> Any:
        place, type_ = places[number], parameters[number].type
        if not nest.is_read[number] or op.operands[number].type == type_:
            return place
        index = in_bounds(place, evaluate(nest.maps[number], point))
        return from_element(machine, read(machine, place, index), type_)

    for point in np.ndindex(sizes):
        machine.loop_indices = [index_value(number) for number in point]
        made = machine.run(nest.body, [element(n, point) for n in range(len(parameters))])
        for value, buffer, map_ in zip(made, buffers, nest.maps[nest.inputs :], strict=True):
            store(machine, value, buffer, in_bounds(buffer, evaluate(map_, point)))
    return [memory.read(b) for b, out in zip(buffers, outputs, strict=True) if b is not out]


def _run_on_arrays(
    machine: Machine, op: Operation, nest: _LoopNest, operands: list[Any], sizes: Shape
) -> list[Data]:
    """Every array has one axis for each loop, of size 1 where it does not vary with that loop."""
    grid = np.indices(sizes, sparse=True)
    in_order = [dim for dim in range(len(sizes)) if dim not in nest.independent]
    step_shape = tuple(1 if dim in in_order else size for dim, size in enumerate(sizes))
    places = [
        in_bounds(operand, evaluate(map_, grid))
        for map_, operand in zip(nest.maps, operands, strict=True)
    ]

    def gathered(number: int) -> Any:
        if not nest.is_read[number]:
            return None
        machine.reserve(np.broadcast_shapes(*map(np.shape, places[number])), 1)
        return read(machine, operands[number], places[number])

    def at_step(data: Any, step: list[slice]) -> Any:
        if data is None or not in_order or not data.shape:
            return data
        parts = zip(step, data.shape, strict=True)
        return data.at(tuple([part if size > 1 else slice(None) for part, size in parts]))

    elements = [gathered(number) for number in range(len(operands))]
    indices = [Data(axis) for axis in grid] if machine.once(nest.body, _uses_indices) else []
    made = elements[nest.inputs :]
    step = [slice(None)] * len(sizes)
    for point in np.ndindex(*[sizes[dim] for dim in in_order]):
        for dim, number in zip(in_order, point, strict=True):
            step[dim] = slice(number, number + 1)
        machine.loop_indices = [at_step(axis, step) for axis in indices]
        arguments = [*[at_step(data, step) for data in elements[: nest.inputs]], *made]
        made = machine.run(nest.body, arguments)

    results: list[Data] = []
    for output, index, data in zip(
        operands[nest.inputs :], places[nest.inputs :], made, strict=True
    ):
        results += write(machine, output, _fitted(data, index, step_shape), index)
    return results


def _uses_indices(body: Region) -> bool:
    return any(op.name == "linalg.index" for op in body.ops)


def _fitted(data: Data, index: Index, shape: Shape) -> Data:
    """`data` in the shape of the elements that `index` selects."""
    return data.broadcast(shape) if any(map(np.ndim, index)) else data.at((0,) * len(data.shape))


@runs("linalg.index")
def _index(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [machine.loop_indices[attribute(op, "dim").value.data]]
