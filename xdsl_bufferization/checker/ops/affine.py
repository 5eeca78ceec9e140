"""The affine dialect."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from xdsl.ir import Operation
from xdsl.ir.affine import AffineConstraintKind, AffineMap

from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.arithmetic import ATOMIC_KINDS, combiner, neutral
from xdsl_bufferization.checker.ops.control_flow import loop_range
from xdsl_bufferization.checker.ops.elements import in_bounds, load, store
from xdsl_bufferization.checker.ops.operands import attribute, groups, mixed, numbers, split
from xdsl_bufferization.checker.ops.parallel_loops import iterations
from xdsl_bufferization.checker.ops.vector_memory import load_vector, store_vector
from xdsl_bufferization.checker.values import Data, computed, index_value


def evaluate(map_: AffineMap, inputs: Sequence[Any]) -> list[Any]:
    """Works on arrays of indices too."""
    dims, symbols = inputs[: map_.num_dims], inputs[map_.num_dims :]
    return [result.eval(dims, symbols) for result in map_.results]


def _apply(machine: Machine, op: Operation, name: str, operands: Sequence[Data]) -> list[int]:
    return evaluate(attribute(op, name).data, machine.integers(operands))


@runs("affine.apply", "affine.min", "affine.max")
def _compute(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    results = evaluate(attribute(op, "map").data, [operand.values for operand in operands])
    best = reduce(np.maximum if op.name == "affine.max" else np.minimum, results)
    shape = np.broadcast_shapes(*[operand.shape for operand in operands])
    return [computed(np.full(shape, best, np.int64)[()], operands)]


@runs("affine.delinearize_index")
def _delinearize(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    basis = mixed(machine, op, "static_basis", operands[1:])
    rest, digits = operands[0].values, list[Any]()
    for size in basis[::-1][: len(op.results) - 1]:
        rest, digit = np.divmod(rest, size)
        digits.insert(0, digit)
    return [computed(digit, operands[:1]) for digit in (rest, *digits)]


@runs("affine.linearize_index")
def _linearize(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    digits, dynamic = groups(op, operands)
    basis, total = mixed(machine, op, "static_basis", dynamic), digits[0].values
    for digit, size in zip(digits[1:], basis[len(basis) - len(digits) + 1 :], strict=True):
        total = total * size + digit.values
    return [computed(total, digits)]


def _indices(machine: Machine, op: Operation, operands: Sequence[Data]) -> list[int]:
    if attribute(op, "map") is None:
        return machine.integers(operands)
    return _apply(machine, op, "map", operands)


@runs("affine.load")
def _load(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    buffer, *rest = operands
    return load(machine, op, buffer, in_bounds(buffer, _indices(machine, op, rest)))


@runs("affine.store")
def _store(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    value, buffer, *rest = operands
    return store(machine, value, buffer, in_bounds(buffer, _indices(machine, op, rest)))


@runs("affine.vector_load")
def _vector_load(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    buffer, *rest = operands
    return load_vector(machine, op, buffer, _indices(machine, op, rest))


@runs("affine.vector_store")
def _vector_store(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    value, buffer, *rest = operands
    return store_vector(machine, op, value, buffer, _indices(machine, op, rest))


@runs("affine.for")
def _for(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    for_lower, for_upper, carried = groups(op, operands)
    lower = max(_apply(machine, op, "lowerBoundMap", for_lower))
    upper = min(_apply(machine, op, "upperBoundMap", for_upper))
    for number in loop_range(lower, upper, attribute(op, "step").value.data):
        carried = machine.run_iteration(op.regions[0], [index_value(number), *carried])
    return carried


@runs("affine.if")
def _if(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    condition, inputs = attribute(op, "condition").data, machine.integers(operands)
    dims, symbols = inputs[: condition.num_dims], inputs[condition.num_dims :]

    def holds(constraint: Any) -> bool:
        gap = constraint.lhs.eval(dims, symbols) - constraint.rhs.eval(dims, symbols)
        if constraint.kind is AffineConstraintKind.eq:
            return gap == 0
        return gap >= 0 if constraint.kind is AffineConstraintKind.ge else gap <= 0

    return machine.run(op.regions[0 if all(map(holds, condition.constraints)) else 1])


@runs("affine.parallel")
def _parallel(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    def bounds(side: str, given: list[Data]) -> list[list[int]]:
        results = _apply(machine, op, f"{side}BoundsMap", given)
        return split(results, numbers(attribute(op, f"{side}BoundsGroups")))

    lower_map = attribute(op, "lowerBoundsMap").data
    count = lower_map.num_dims + lower_map.num_symbols
    lower = [max(group) for group in bounds("lower", operands[:count])]
    upper = [min(group) for group in bounds("upper", operands[count:])]
    kinds = [ATOMIC_KINDS[number] for number in numbers(attribute(op, "reductions"))]
    reductions = list(zip(kinds, op.result_types, strict=True))
    totals = [neutral(*reduction) for reduction in reductions]
    for indices in iterations(machine, op, lower, upper, numbers(attribute(op, "steps"))):
        for number, part in enumerate(machine.run_iteration(op.regions[0], indices)):
            totals[number] = combiner(*reductions[number])([totals[number], part])
    return totals
