"""Integer ops on Python's unbounded integers, for what does not fit NumPy's 64 bits."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import ElementFormat, formats_of, signed
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.values import Data, computed


def _divide_to_zero(a: int, b: int) -> int:
    quotient = abs(a) // abs(b)
    return quotient if (a < 0) == (b < 0) else -quotient


def _divide_up(a: int, b: int) -> int:
    return -(-a // b)


def _remainder(a: int, b: int) -> int:
    return a - b * _divide_to_zero(a, b)


def _shift_left(a: int, b: int) -> int:
    """A shift past the width is undefined, and must not exhaust memory."""
    return a << min(b, 1 << 16)


_FORMULAS: dict[str, Callable[..., Any]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.andi": int.__and__,
    "arith.ori": int.__or__,
    "arith.xori": int.__xor__,
    "arith.divsi": _divide_to_zero,
    "arith.floordivsi": int.__floordiv__,
    "arith.ceildivsi": _divide_up,
    "arith.remsi": _remainder,
    "arith.shli": _shift_left,
    "arith.shrsi": int.__rshift__,
    "arith.minsi": min,
    "arith.maxsi": max,
    "arith.extsi": int,
    "arith.trunci": int,
    "arith.index_cast": int,
    "arith.fptosi": int,
    "arith.fptoui": int,
    "arith.sitofp": float,
    "math.absi": abs,
    "arith.divui": int.__floordiv__,
    "arith.ceildivui": _divide_up,
    "arith.remui": operator.mod,
    "arith.shrui": int.__rshift__,
    "arith.minui": min,
    "arith.maxui": max,
    "arith.extui": int,
    "arith.index_castui": int,
    "arith.uitofp": float,
    "math.ctpop": int.bit_count,
}


def is_wide(format_: ElementFormat) -> bool:
    return format_.is_integer and format_.bits > 64


def exact_formula(name: str) -> Callable[..., Any]:
    if (formula := _FORMULAS.get(name)) is None:
        raise CannotCheck("it is not supported on integers of more than 64 bits")
    return formula


def exactly(
    formula: Callable[..., Any], unsigned: bool, inputs: list[ElementFormat], output: ElementFormat
) -> Callable[[list[Data]], Data]:
    """`formula` on elements as they are stored, one at a time."""

    def one(*numbers: Any) -> Any:
        if unsigned:
            numbers = tuple(number % 2 ** inputs[0].bits for number in numbers)
        try:
            result = formula(*numbers)
        except (ArithmeticError, ValueError):
            return 0  # undefined, such as a division by zero
        return signed(int(result), output.bits) if output.is_integer else result

    def apply(operands: list[Data]) -> Data:
        pairs = zip(inputs, operands, strict=True)
        arrays = [np.asarray(form.decode(operand.values)).astype(object) for form, operand in pairs]
        results = np.asarray(np.frompyfunc(one, len(arrays), 1)(*arrays), object)
        if not is_wide(output):
            results = results.astype(np.int64 if output.is_integer else np.float64)
        return computed(output.encode(results), operands)

    return apply


def _leading_zeros(bits: int, a: int) -> int:
    return bits - a.bit_length()


def _trailing_zeros(bits: int, a: int) -> int:
    return (a & -a).bit_length() - 1 if a else bits


def _sum(bits: int, a: int, b: int) -> int:
    return a + b


def _carry(bits: int, a: int, b: int) -> int:
    return (a + b) >> bits


def _low_half(bits: int, a: int, b: int) -> int:
    return a * b


def _high_half(bits: int, a: int, b: int) -> int:
    return a * b >> bits


# One formula for each result.
_NEED_THE_WIDTH: dict[str, list[Callable[..., int]]] = {
    "math.ctlz": [_leading_zeros],
    "math.cttz": [_trailing_zeros],
    "arith.addui_extended": [_sum, _carry],
    "arith.mulsi_extended": [_low_half, _high_half],
    "arith.mului_extended": [_low_half, _high_half],
}


@runs(*_NEED_THE_WIDTH)
def _compute(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    inputs, unsigned = formats_of(op.operand_types), op.name != "arith.mulsi_extended"
    return [
        exactly(partial(formula, inputs[0].bits), unsigned, inputs, output)(operands)
        for formula, output in zip(
            _NEED_THE_WIDTH[op.name], formats_of(op.result_types), strict=True
        )
    ]
