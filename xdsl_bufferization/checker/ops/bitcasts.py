"""Ops that give the same bits another type."""

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import ElementFormat, formats_of, from_bytes, static_shape
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.values import Array, Data, computed


def _bits_of(data: Data, format_: ElementFormat) -> Array:
    """A new last axis holds the bits of each element, the lowest first."""
    raw = np.ravel(data.values).view(np.uint8).reshape(*data.shape, format_.dtype.itemsize)
    return np.unpackbits(raw, -1, format_.bits, bitorder="little")


def _from_bits(bits: Array, format_: ElementFormat) -> Array:
    raw = np.packbits(bits, -1, bitorder="little")
    stored = from_bytes(raw.tobytes(), raw.shape[-1], format_.dtype).reshape(bits.shape[:-1])
    return format_.canonical(stored)


@runs("arith.bitcast", "complex.bitcast", "tensor.bitcast")
def _elementwise(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    if not isinstance(operands[0], Data):  # pyright: ignore[reportUnnecessaryIsInstance]
        raise CannotCheck("it has no defined meaning on a memref")
    old, new = formats_of([op.operands[0].type, op.results[0].type])
    return [computed(_from_bits(_bits_of(operands[0], old), new), operands)]


@runs("vector.bitcast")
def _regroup(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    """The lanes change their width, and each is undefined if one of its bits is."""
    (vector,), (old, new) = operands, formats_of([op.operands[0].type, op.results[0].type])
    shape = (*static_shape(op.results[0].type), new.bits)
    lanes = _from_bits(_bits_of(vector, old).reshape(shape), new)
    if vector.taint is None:
        return [Data(lanes)]
    return [Data(lanes, np.repeat(vector.taint, old.bits).reshape(shape).max(-1))]
