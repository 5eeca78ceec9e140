"""Runs the scalar body of an op at many points at once, where its ops allow that."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ShapedType
from xdsl.ir import Operation, Region

from xdsl_bufferization.checker.formats import dtype_of, is_number
from xdsl_bufferization.checker.machine import Machine
from xdsl_bufferization.checker.ops.elements import as_element
from xdsl_bufferization.checker.values import Array, Data, merged

_ARITHMETIC = ("arith.", "index.", "math.", "complex.")
_TAKE_ARRAYS = {
    *("linalg.index", "linalg.yield", "tensor.yield", "tensor.extract", "memref.load"),
    *("affine.apply", "affine.min", "affine.max", "cf.assert", "tm_tensor.yield"),
}


def takes_arrays(body: Region) -> bool:
    """Whether arrays can stand in for the scalars of `body`. Such a body writes no memory."""

    def is_scalar(op: Operation) -> bool:
        types = op.result_types
        return not any(isinstance(t, ShapedType) or not is_number(dtype_of(t)) for t in types)

    return all(
        (op.name in _TAKE_ARRAYS or op.name.startswith(_ARITHMETIC)) and is_scalar(op)
        for op in body.ops
    )


def run_at(
    machine: Machine, body: Region, points: Sequence[Array], count: int, dtype: np.dtype[Any]
) -> Data:
    """The element that `body` yields at each of `count` points, given by an array per index."""

    def element(indices: Sequence[Any]) -> Data:
        (value,) = machine.run(body, [Data(index) for index in indices])
        return as_element(machine, value, dtype)

    if machine.once(body, takes_arrays):
        return element(points).broadcast((count,))
    return stacked([element([indices[n] for indices in points]) for n in range(count)])


def stacked(parts: Sequence[Data]) -> Data:
    def stack(*arrays: Array) -> Array:
        return np.stack(arrays)

    return merged(stack, parts)
