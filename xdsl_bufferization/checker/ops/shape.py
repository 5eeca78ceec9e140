"""The constraints of the shape dialect. One that does not hold stops the program."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import Fault, FaultKind
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.ops.tensor import listed_shape
from xdsl_bufferization.checker.values import Data

_WITNESS = object()


@runs("shape.shape_of")
def _shape_of(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [Data(np.array(operands[0].shape, np.int64))]


def _require(holds: bool, problem: str) -> Sequence[Any]:
    if not holds:
        raise Fault(FaultKind.ASSERTION, f"fails: {problem}")
    return [_WITNESS]


@runs("shape.const_witness")
def _constant(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [_WITNESS if attribute(op, "passing").value.data else None]


@runs("shape.cstr_require")
def _condition(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    return _require(bool(machine.defined(operands[0])), attribute(op, "msg").data)


@runs("shape.cstr_eq")
def _equal(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    shapes = {listed_shape(machine, operand) for operand in operands}
    return _require(len(shapes) <= 1, "the shapes differ")


@runs("shape.cstr_broadcastable")
def _broadcastable(machine: Machine, op: Operation, operands: list[Data]) -> Sequence[Any]:
    from_inside = [listed_shape(machine, operand)[::-1] for operand in operands]
    fits = all(len({*sizes} - {1}) <= 1 for sizes in zip_longest(*from_inside, fillvalue=1))
    return _require(fits, "the shapes cannot be broadcast")


@runs("shape.assuming_all")
def _all(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return [_WITNESS if all(operands) else None]


@runs("shape.assuming")
def _assuming(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    _require(operands[0] is _WITNESS, "its witness is false")
    return machine.run(op.regions[0])
