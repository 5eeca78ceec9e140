"""The arith, index, math and complex ops, on scalars, vectors and tensors alike."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.constants import constant
from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import ElementFormat, format_of, formats_of
from xdsl_bufferization.checker.layouts import MEMREF_TYPES, TENSOR_TYPES
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.exact_integers import exact_formula, exactly, is_wide
from xdsl_bufferization.checker.ops.formulas import (
    DIVISIONS,
    FIRST_UNSIGNED_PREDICATE,
    INDEX_OPS,
    INDEX_PREDICATES,
    INTEGER_PREDICATES,
    ON_SIGNED,
    ON_UNSIGNED,
    Function,
    float_predicate,
)
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.values import (
    TAINT,
    Array,
    Data,
    check_same_shape,
    computed,
    index_value,
    merged,
)


def _unsigned(format_: ElementFormat) -> Callable[[Any], Any]:
    mask = np.uint64(2**format_.bits - 1)
    return lambda a: a.astype(np.uint64) & mask


def _on_stored(
    function: Function, unsigned: bool, inputs: list[ElementFormat], output: ElementFormat
):
    """`function` on elements as they are stored."""
    decoders = [_unsigned(format_) if unsigned else format_.decode for format_ in inputs]

    def apply(operands: list[Data]) -> Data:
        numbers = [decode(x.values) for decode, x in zip(decoders, operands, strict=True)]
        return computed(output.encode(function(*numbers)), operands)

    return apply


def _named(
    name: str, inputs: list[ElementFormat], output: ElementFormat
) -> Callable[[list[Data]], Data]:
    if any(map(is_wide, (*inputs, output))):
        return exactly(exact_formula(name), name in ON_UNSIGNED, inputs, output)
    return _on_stored(ON_SIGNED.get(name) or ON_UNSIGNED[name], name in ON_UNSIGNED, inputs, output)


def _elementwise(op: Operation) -> Callable[[list[Data]], Data]:
    if type(op.results[0].type) in MEMREF_TYPES:
        raise CannotCheck("it has no defined meaning on a memref")
    inputs, (output,) = formats_of(op.operand_types), formats_of(op.result_types)
    if op.name == "arith.cmpf":
        compare = float_predicate(attribute(op, "predicate").value.data)
        return _on_stored(compare, False, inputs, output)
    if op.name == "arith.cmpi":
        number: int = attribute(op, "predicate").value.data
    elif op.name == "index.cmp":
        number = INDEX_PREDICATES.index(attribute(op, "pred").data)
    else:
        return _named(INDEX_OPS.get(op.name, op.name), inputs, output)
    apply = exactly if is_wide(inputs[0]) else _on_stored
    return apply(INTEGER_PREDICATES[number], number >= FIRST_UNSIGNED_PREDICATE, inputs, output)


def _makes_tensor(op: Operation) -> bool:
    return type(op.results[0].type) in TENSOR_TYPES


@runs(*ON_SIGNED, *ON_UNSIGNED, *INDEX_OPS, "arith.cmpf", "arith.cmpi", "index.cmp")
def _compute(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    if machine.once(op, _makes_tensor):
        machine.reserve(operands[0].shape, operands[0].values.itemsize)
        for operand in operands[1:]:
            check_same_shape(operands[0].shape, operand.shape)
    result = machine.once(op, _elementwise)(operands)
    if INDEX_OPS.get(op.name, op.name) in DIVISIONS:
        divisors = operands[1].values
        if (is_zero := divisors == np.zeros((), divisors.dtype)).any():
            taint = is_zero * TAINT(machine.memory.taint_of(op))
            result = computed(result.values, [result, Data(is_zero, taint)])
    return [result]


@runs("math.sincos")
def _sine_and_cosine(machine: Machine, op: Operation, operands: list[Data]) -> list[Data]:
    formats = formats_of(op.operand_types)
    return [_on_stored(part, False, formats, formats[0])(operands) for part in (np.sin, np.cos)]


def combiner(kind: str, type_: Any) -> Callable[[list[Data]], Data]:
    """The function of a reduction or an atomic update, such as `add`, `addf` or `maxs`."""
    if kind == "assign":
        return lambda operands: operands[1]
    name = f"arith.{kind}"
    if name not in ON_SIGNED and name not in ON_UNSIGNED:
        name += "i"  # `addi` adds with NumPy's `add`, which serves floats too
    (format_,) = formats_of([type_])
    return _named(name, [format_, format_], format_)


ATOMIC_KINDS = [
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui"),
    *("minimumf", "minnumf", "minsi", "minui", "mulf", "muli", "ori", "xori"),
]
"""By their number in MLIR's `AtomicRMWKind`."""


def neutral(kind: str, type_: Any) -> Data:
    """The value that the reduction `kind` of `ATOMIC_KINDS` starts from."""
    format_ = format_of(type_)
    half = 2 ** (format_.bits - 1)
    starts = {
        "mulf": 1,
        "muli": 1,
        "andi": -1,
        "minui": -1,
        "maxsi": -half,
        "minsi": half - 1,
        "maximumf": -math.inf,
        "minimumf": math.inf,
        "maxnumf": math.nan,
        "minnumf": math.nan,
    }
    return Data(format_.encode(np.array(starts.get(kind, 0))))


def _constant(op: Operation) -> list[Data]:
    return [constant(attribute(op, "value"))]


@runs("arith.constant", "index.constant", "index.bool.constant")
def _run_constant(machine: Machine, op: Operation, operands: list[Any]) -> list[Data]:
    return machine.once(op, _constant)


@runs("index.sizeof")
def _index_bits(machine: Machine, op: Operation, operands: list[Any]) -> list[Data]:
    return [index_value(64)]


@runs("complex.constant")
def _complex_constant(machine: Machine, op: Operation, operands: list[Any]) -> list[Data]:
    number = complex(*[part.value.data for part in attribute(op, "value")])
    return [Data(format_of(op.results[0].type).encode(np.array(number)))]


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
