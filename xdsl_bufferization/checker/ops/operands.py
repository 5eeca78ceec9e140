"""Reads an op's attributes and operand groups by their names in MLIR."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr
from xdsl.ir import Operation

from xdsl_bufferization.checker.formats import static_shape
from xdsl_bufferization.checker.machine import Machine
from xdsl_bufferization.checker.values import Data, Shape

_T = TypeVar("_T")


def attribute(op: Operation, name: str) -> Any:
    return op.get_attr_or_prop(name)


def alignment_of(op: Operation) -> int:
    alignment = attribute(op, "alignment")
    return 1 if alignment is None else max(alignment.value.data, 1)


def argument_attributes(function: Operation) -> list[Mapping[str, Any]]:
    if (listed := attribute(function, "arg_attrs")) is None:
        return [{} for _ in attribute(function, "function_type").inputs]
    return [entry.data for entry in listed.data]


def numbers(array: Any) -> list[int]:
    """The integers of `array<i64: ...>`, `dense<...>` or `[...]`."""
    if type(array) is ArrayAttr:
        entries: Any = array  # pyright: ignore[reportUnknownVariableType]
        return [entry.value.data for entry in entries.data]
    return list(array.get_values())


def split(items: Iterable[_T], sizes: Iterable[int]) -> list[list[_T]]:
    rest = iter(items)
    return [list(islice(rest, size)) for size in sizes]


def groups(op: Operation, operands: Sequence[_T]) -> list[list[_T]]:
    return split(operands, numbers(attribute(op, "operandSegmentSizes")))


def filled_in(static: Iterable[int], dynamic: Iterable[int]) -> Shape:
    given = iter(dynamic)
    return tuple([next(given) if number == DYNAMIC_INDEX else number for number in static])


def mixed(machine: Machine, op: Operation, name: str, dynamic: Sequence[Data]) -> Shape:
    """A list that is partly in the attribute `name` and partly in operands."""
    return filled_in(numbers(attribute(op, name)), machine.integers(dynamic))


def result_shape(machine: Machine, op: Operation, sizes: Sequence[Data]) -> Shape:
    return filled_in(static_shape(op.results[0].type), machine.integers(sizes))
