"""What each elementwise op computes, as a function of NumPy arrays."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from xdsl_bufferization.checker.values import Array

Function = Callable[..., Any]
_Formula = Callable[[Any], Any] | Callable[[Any, Any], Any] | Callable[[Any, Any, Any], Any]


def _each(function: Function, dtype: Any) -> Function:
    """For what NumPy lacks: Python's own numbers, one at a time."""

    def apply(*arrays: Array) -> Array:
        return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), object).astype(dtype)

    return apply


def _divide_to_zero(a: Array, b: Array) -> Array:
    return (a - np.fmod(a, b)) // b


def _integer_power(base: Array, exponent: Array) -> Array:
    power = np.power(base, np.abs(exponent))
    return np.where((exponent >= 0) | (np.abs(base) == 1), power, 0)


def _complex(real: Array, imaginary: Array) -> Array:
    """`real + 1j * imaginary` would turn an infinite part into NaN."""
    parts = np.stack(np.broadcast_arrays(real, imaginary), -1).astype(np.float64)
    return parts.view(np.complex128)[..., 0]


def _same(a: Array) -> Array:
    return a


ON_SIGNED: dict[str, _Formula] = {
    "arith.addi": np.add,
    "arith.addf": np.add,
    "arith.subi": np.subtract,
    "arith.subf": np.subtract,
    "arith.muli": np.multiply,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "arith.negf": np.negative,
    "arith.remf": np.fmod,
    "arith.remsi": np.fmod,
    "arith.floordivsi": np.floor_divide,
    "arith.andi": np.bitwise_and,
    "arith.ori": np.bitwise_or,
    "arith.xori": np.bitwise_xor,
    "arith.shli": np.left_shift,
    "arith.shrsi": np.right_shift,
    "arith.minsi": np.minimum,
    "arith.maxsi": np.maximum,
    "arith.minimumf": np.minimum,
    "arith.maximumf": np.maximum,
    "arith.minnumf": np.fmin,
    "arith.maxnumf": np.fmax,
    "math.absf": np.abs,
    "math.absi": np.abs,
    "math.acos": np.arccos,
    "math.acosh": np.arccosh,
    "math.asin": np.arcsin,
    "math.asinh": np.arcsinh,
    "math.atan": np.arctan,
    "math.atan2": np.arctan2,
    "math.atanh": np.arctanh,
    "math.powf": np.power,
    "math.fpowi": np.power,
    "math.roundeven": np.rint,
    "math.cbrt": np.cbrt,
    "math.ceil": np.ceil,
    "math.copysign": np.copysign,
    "math.cos": np.cos,
    "math.cosh": np.cosh,
    "math.exp": np.exp,
    "math.exp2": np.exp2,
    "math.expm1": np.expm1,
    "math.floor": np.floor,
    "math.log": np.log,
    "math.log10": np.log10,
    "math.log1p": np.log1p,
    "math.log2": np.log2,
    "math.sin": np.sin,
    "math.sinh": np.sinh,
    "math.sqrt": np.sqrt,
    "math.tan": np.tan,
    "math.tanh": np.tanh,
    "math.trunc": np.trunc,
    "math.isnan": np.isnan,
    "math.isinf": np.isinf,
    "math.isfinite": np.isfinite,
    "complex.sub": np.subtract,
    "complex.mul": np.multiply,
    "complex.div": np.divide,
    "complex.neg": np.negative,
    "complex.pow": np.power,
    "complex.eq": np.equal,
    "complex.neq": np.not_equal,
    "complex.re": np.real,
    "complex.im": np.imag,
    "complex.abs": np.abs,
    "complex.add": np.add,
    "complex.angle": np.angle,
    "complex.conj": np.conj,
    "complex.cos": np.cos,
    "complex.exp": np.exp,
    "complex.expm1": np.expm1,
    "complex.log": np.log,
    "complex.log1p": np.log1p,
    "complex.sin": np.sin,
    "complex.sqrt": np.sqrt,
    "complex.tan": np.tan,
    "complex.tanh": np.tanh,
    "arith.extf": _same,
    "arith.truncf": _same,
    "arith.extsi": _same,
    "arith.trunci": _same,
    "arith.index_cast": _same,
    "arith.sitofp": _same,
    "arith.fptosi": lambda a: a.astype(np.int64),
    "arith.fptoui": lambda a: a.astype(np.uint64),
    "arith.divsi": _divide_to_zero,
    "arith.ceildivsi": lambda a, b: -(-a // b),
    "math.clampf": lambda a, low, high: np.maximum(np.minimum(a, high), low),
    "math.isnormal": lambda a: np.isfinite(a) & (np.abs(a) >= np.finfo(a.dtype).tiny),
    "math.erf": _each(math.erf, np.float64),
    "math.erfc": _each(math.erfc, np.float64),
    "math.fma": lambda a, b, c: a.astype(np.float64) * b + c,
    "math.ipowi": _integer_power,
    "math.round": lambda a: np.trunc(a + np.copysign(np.float64(0.5), a)),
    "math.rsqrt": lambda a: 1 / np.sqrt(a),
    "complex.atan2": lambda y, x: -1j * np.log((x + 1j * y) / np.sqrt(x * x + y * y)),
    "complex.create": _complex,
    "complex.rsqrt": lambda a: 1 / np.sqrt(a),
    "complex.sign": lambda a: a / np.where(a == 0, 1, np.abs(a)),
    "vector.fma": lambda a, b, c: a.astype(np.float64) * b + c,
}
ON_UNSIGNED: dict[str, _Formula] = {
    "arith.extui": _same,
    "arith.uitofp": _same,
    "arith.index_castui": _same,
    "arith.divui": np.floor_divide,
    "arith.remui": np.remainder,
    "arith.ceildivui": lambda a, b: a // b + (a % b != 0),
    "arith.shrui": np.right_shift,
    "arith.minui": np.minimum,
    "arith.maxui": np.maximum,
    "math.ctpop": _each(int.bit_count, np.int64),
}
DIVISIONS = {
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
}
INDEX_OPS = {
    "index.add": "arith.addi",
    "index.sub": "arith.subi",
    "index.mul": "arith.muli",
    "index.and": "arith.andi",
    "index.or": "arith.ori",
    "index.xor": "arith.xori",
    "index.divs": "arith.divsi",
    "index.divu": "arith.divui",
    "index.rems": "arith.remsi",
    "index.remu": "arith.remui",
    "index.ceildivs": "arith.ceildivsi",
    "index.ceildivu": "arith.ceildivui",
    "index.floordivs": "arith.floordivsi",
    "index.mins": "arith.minsi",
    "index.minu": "arith.minui",
    "index.maxs": "arith.maxsi",
    "index.maxu": "arith.maxui",
    "index.shl": "arith.shli",
    "index.shrs": "arith.shrsi",
    "index.shru": "arith.shrui",
    "index.casts": "arith.index_cast",
    "index.castu": "arith.index_castui",
}
"""The arith op that does the same."""

INDEX_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_ORDER: list[Function] = [operator.lt, operator.le, operator.gt, operator.ge]
INTEGER_PREDICATES: list[Function] = [operator.eq, operator.ne, *_ORDER, *_ORDER]
FIRST_UNSIGNED_PREDICATE = 6
_FLOAT_RELATIONS = [np.equal, np.greater, np.greater_equal, np.less, np.less_equal, np.not_equal]


def float_predicate(number: int) -> Function:
    """In MLIR's order: false, six ordered relations, ord, six unordered ones, uno, true."""

    def compare(a: Array, b: Array) -> Array:
        unordered = np.isnan(a) | np.isnan(b)
        if 1 <= number <= 6:
            return _FLOAT_RELATIONS[number - 1](a, b) & ~unordered
        if 8 <= number <= 13:
            return _FLOAT_RELATIONS[number - 8](a, b) | unordered
        return {0: unordered & False, 7: ~unordered, 14: unordered, 15: unordered | True}[number]

    return compare
