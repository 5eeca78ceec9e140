"""The arith, math, complex and ub ops. One table serves scalars, vectors, tensors and bodies."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import CannotCheck, Fault, FaultKind
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, TENSOR_TYPES
from xdsl_bufferization.checker.machine import Machine, pass_on, runs
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.values import (
    TAINT,
    Array,
    Data,
    Format,
    check_same_shape,
    computed,
    constant,
    dtype_of,
    element_type,
    format_of,
    merged,
    static_shape,
)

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


_NUMPY_NAMES = {
    "arith": """addi:add addf:add subi:subtract subf:subtract muli:multiply mulf:multiply
        divf:divide negf:negative remf:fmod remsi:fmod floordivsi:floor_divide andi:bitwise_and
        ori:bitwise_or xori:bitwise_xor shli:left_shift shrsi:right_shift minsi:minimum
        maxsi:maximum minimumf:minimum maximumf:maximum minnumf:fmin maxnumf:fmax""",
    "math": """absf:abs absi:abs acos:arccos acosh:arccosh asin:arcsin asinh:arcsinh atan:arctan
        atan2:arctan2 atanh:arctanh powf:power fpowi:power roundeven:rint cbrt ceil copysign cos
        cosh exp exp2 expm1 floor log log10 log1p log2 sin sinh sqrt tan tanh trunc isnan isinf
        isfinite""",
    "complex": """sub:subtract mul:multiply div:divide neg:negative pow:power eq:equal neq:not_equal
        re:real im:imag abs add angle conj cos exp expm1 log log1p sin sqrt tan tanh""",
}
_SIGNED: dict[str, _Formula] = {
    **{
        f"{dialect}.{entry.split(':')[0]}": getattr(np, entry.split(":")[-1])
        for dialect, entries in _NUMPY_NAMES.items()
        for entry in entries.split()
    },
    **{f"arith.{name}": _same for name in ("extf", "truncf", "extsi", "trunci", "index_cast")},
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
_UNSIGNED: dict[str, _Formula] = {
    **{f"arith.{name}": _same for name in ("extui", "uitofp", "index_castui")},
    "arith.divui": np.floor_divide,
    "arith.remui": np.remainder,
    "arith.ceildivui": lambda a, b: a // b + (a % b != 0),
    "arith.shrui": np.right_shift,
    "arith.minui": np.minimum,
    "arith.maxui": np.maximum,
    "math.ctpop": _each(int.bit_count, np.int64),
}
_DIVISIONS = {
    f"arith.{name}"
    for name in ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
}
# These work on Python's unbounded integers, and need the width, which comes first.
_WIDE: dict[str, list[_Formula]] = {
    "math.ctlz": [lambda n, a: n - (a % 2**n).bit_length()],
    "math.cttz": [lambda n, a: (a & -a).bit_length() - 1 if a else n],
    "arith.addui_extended": [lambda n, a, b: a + b, lambda n, a, b: (a % 2**n + b % 2**n) >> n],
    "arith.mulsi_extended": [lambda n, a, b: a * b, lambda n, a, b: a * b >> n],
    "arith.mului_extended": [lambda n, a, b: a * b, lambda n, a, b: (a % 2**n) * (b % 2**n) >> n],
}
_ORDER = [np.less, np.less_equal, np.greater, np.greater_equal]
_INTEGER_PREDICATES = [np.equal, np.not_equal, *_ORDER, *_ORDER]
_FIRST_UNSIGNED_PREDICATE = 6
_FLOAT_RELATIONS = [np.equal, np.greater, np.greater_equal, np.less, np.less_equal, np.not_equal]


def _float_predicate(number: int) -> Function:
    """In MLIR's order: false, six ordered relations, ord, six unordered ones, uno, true."""

    def compare(a: Array, b: Array) -> Array:
        unordered = np.isnan(a) | np.isnan(b)
        if 1 <= number <= 6:
            return _FLOAT_RELATIONS[number - 1](a, b) & ~unordered
        if 8 <= number <= 13:
            return _FLOAT_RELATIONS[number - 8](a, b) | unordered
        return {0: unordered & False, 7: ~unordered, 14: unordered, 15: unordered | True}[number]

    return compare


def _unsigned(format_: Format) -> Callable[[Any], Any]:
    mask = np.uint64(2**format_.bits - 1)
    return lambda a: a.astype(np.uint64) & mask


def _on_stored(function: Function, unsigned: bool, inputs: list[Format], output: Format):
    """`function` on elements as they are stored."""
    decoders = [_unsigned(format_) if unsigned else format_.decode for format_ in inputs]

    def apply(operands: list[Data]) -> Data:
        numbers = [decode(x.values) for decode, x in zip(decoders, operands, strict=True)]
        return computed(output.encode(function(*numbers)), operands)

    return apply


def _formats(values: Any) -> list[Format]:
    return [format_of(element_type(value.type)) for value in values]


def _elementwise(op: Operation) -> Callable[[list[Data]], Data]:
    if type(op.results[0].type) in MEMREF_TYPES:
        raise CannotCheck("it has no defined meaning on a memref")
    if op.name == "arith.cmpf":
        function, unsigned = _float_predicate(attribute(op, "predicate").value.data), False
    elif op.name == "arith.cmpi":
        number: int = attribute(op, "predicate").value.data
        function, unsigned = _INTEGER_PREDICATES[number], number >= _FIRST_UNSIGNED_PREDICATE
    else:
        function, unsigned = _SIGNED.get(op.name) or _UNSIGNED[op.name], op.name in _UNSIGNED
    return _on_stored(function, unsigned, _formats(op.operands), _formats(op.results)[0])


def _makes_tensor(op: Operation) -> bool:
    return type(op.results[0].type) in TENSOR_TYPES


@runs(*_SIGNED, *_UNSIGNED, "arith.cmpf", "arith.cmpi")
def _compute(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    if machine.once(op, _makes_tensor):
        machine.reserve(operands[0].shape, operands[0].values.itemsize)
        for operand in operands[1:]:
            check_same_shape(operands[0].shape, operand.shape)
    result = machine.once(op, _elementwise)(operands)
    if op.name in _DIVISIONS and not operands[1].values.all():
        by_zero = (operands[1].values == 0) * TAINT(machine.memory.taint_of(op))
        result = computed(result.values, [result, Data(by_zero, by_zero)])
    return [result]


@runs(*_WIDE)
def _compute_wide(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    inputs = _formats(op.operands)

    def result(function: Function, output: Format) -> Data:
        def wrapped(*numbers: int) -> int:
            return function(inputs[0].bits, *map(int, numbers)) % 2**64

        return _on_stored(_each(wrapped, np.uint64), False, inputs, output)(operands)

    return [result(*pair) for pair in zip(_WIDE[op.name], _formats(op.results), strict=True)]


@runs("math.sincos")
def _sine_and_cosine(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    formats = _formats(op.operands)
    return [_on_stored(part, False, formats, formats[0])(operands) for part in (np.sin, np.cos)]


def combiner(kind: str, type_: Any) -> Callable[[list[Data]], Data]:
    """The function of a reduction or an atomic update, such as `add`, `addf` or `maxs`."""
    if kind == "assign":
        return lambda operands: operands[1]
    name = next(n for end in ("", "i") if (n := f"arith.{kind}{end}") in _SIGNED | _UNSIGNED)
    format_ = format_of(element_type(type_))
    return _on_stored((_SIGNED | _UNSIGNED)[name], name in _UNSIGNED, [format_] * 2, format_)


ATOMIC_KINDS = [
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui"),
    *("minimumf", "minnumf", "minsi", "minui", "mulf", "muli", "ori", "xori"),
]
"""By their number in MLIR's `AtomicRMWKind`."""


def neutral(kind: str, type_: Any) -> Data:
    """The value that the reduction `kind` of `ATOMIC_KINDS` starts from."""
    format_ = format_of(type_)
    half = 2 ** (format_.bits - 1)
    starts = {"mulf": 1, "muli": 1, "andi": -1, "minui": -1, "maxsi": -half, "minsi": half - 1}
    starts |= {"maximumf": -math.inf, "minimumf": math.inf}
    starts |= {"maxnumf": math.nan, "minnumf": math.nan}
    return Data(format_.encode(np.array(starts.get(kind, 0))))


def _constant(op: Operation) -> list[Data]:
    return [constant(attribute(op, "value"))]


@runs("arith.constant")
def _run_constant(machine: Machine, op: Operation, operands: list[Any]) -> list[Data]:
    return machine.once(op, _constant)


@runs("complex.constant")
def _complex_constant(machine: Machine, op: Operation, operands: list[Any]) -> list[Data]:
    number = complex(*[part.value.data for part in attribute(op, "value")])
    return [Data(dtype_of(op.results[0].type).type(number))]


@runs("arith.select")
def _select(machine: Machine, op: Operation, operands: list[Any]) -> list[Any]:
    condition, *choices = operands
    if not isinstance(choices[0], Data) or (not condition.shape and not condition.origin):
        return [choices[0] if machine.defined(condition) else choices[1]]
    if not condition.shape:
        chosen = choices[0]
    else:
        if machine.once(op, _makes_tensor):
            for choice in choices:
                check_same_shape(condition.shape, choice.shape)
        chosen = select(condition.values, *choices)
    return [computed(chosen.values, [chosen, condition])]


def select(condition: Array, chosen: Data, otherwise: Data) -> Data:
    return merged(partial(np.where, condition), [chosen, otherwise])


@runs("arith.bitcast", "complex.bitcast", "tensor.bitcast")
def _bitcast(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    return [computed(operands[0].values.view(dtype_of(op.results[0].type)), operands)]


@runs("ub.poison")
def _poison(machine: Machine, op: Operation, operands: list[Any]) -> list[Data]:
    type_ = op.results[0].type
    return [machine.undefined(type_, tuple(max(size, 0) for size in static_shape(type_)))]


@runs("ub.unreachable")
def _unreachable(machine: Machine, op: Operation, operands: list[Any]) -> None:
    raise Fault(FaultKind.ASSERTION, "is reached")


runs("builtin.unrealized_conversion_cast")(pass_on)
