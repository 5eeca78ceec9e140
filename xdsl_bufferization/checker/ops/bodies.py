"""Runs the scalar body of an op at many points at once, where its ops allow that."""

from collections.abc import Sequence

import numpy as np
from xdsl.dialects.builtin import ShapedType
from xdsl.ir import Operation, Region

from xdsl_bufferization.checker.machine import Machine
from xdsl_bufferization.checker.values import Array, Data, dtype_of, merged

_ARITHMETIC = ("arith.", "math.", "complex.")
_TAKE_ARRAYS = {
    *("linalg.index", "linalg.yield", "tensor.yield", "tensor.extract", "memref.load"),
    *("affine.apply", "affine.min", "affine.max", "cf.assert"),
}


def takes_arrays(body: Region) -> bool:
    """Whether arrays can stand in for the scalars of `body`. Such a body writes no memory."""

    def is_scalar(op: Operation) -> bool:
        types = op.result_types
        return not any(isinstance(t, ShapedType) or dtype_of(t).kind == "V" for t in types)

    return all(
        (op.name in _TAKE_ARRAYS or op.name.startswith(_ARITHMETIC)) and is_scalar(op)
        for op in body.ops
    )


def run_at(machine: Machine, body: Region, points: Sequence[Array], count: int) -> Data:
    """What `body` yields at each of `count` points, given by one array for each index."""
    if machine.once(body, takes_arrays):
        return machine.run(body, [Data(indices) for indices in points])[0].broadcast((count,))
    each = [machine.run(body, [Data(indices[n]) for indices in points])[0] for n in range(count)]
    return stacked(each)


def stacked(parts: Sequence[Data]) -> Data:
    def stack(*arrays: Array) -> Array:
        return np.stack(arrays)

    return merged(stack, parts)
