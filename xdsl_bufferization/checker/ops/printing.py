"""Ops that print. The checker shows nothing, and keeps what they would show to compare it."""

import re
from collections.abc import Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.machine import Machine, Printed, runs
from xdsl_bufferization.checker.ops.elements import read
from xdsl_bufferization.checker.ops.operands import attribute

_RUNNER_UTILITIES = re.compile(r"print(Memref\w+|[IUF]\d+|BF16|Newline|Comma|Open|Close)")


def is_printing_function(function: Operation) -> bool:
    """Whether `function` declares one of the functions that print in MLIR's runtime libraries."""
    name = attribute(function, "sym_name").data
    return function.regions[0].first_block is None and bool(_RUNNER_UTILITIES.fullmatch(name))


@runs("vector.print", "printf.print_format", "printf.print_char", "printf.print_int")
def print_operands(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    for name in ("stringLiteral", "format_str"):
        if (text := attribute(op, name)) is not None:
            machine.printed.append(Printed(op, text.data))
    for operand, type_ in zip(operands, op.operand_types, strict=True):
        shown = read(machine, operand)
        if shown.origin:
            raise machine.memory.uninitialized(shown.origin, "prints an uninitialized value")
        machine.printed.append(Printed(op, shown, type_))
    return ()
