"""Refuses input that is not valid, with one short message.

Valid means that xDSL's verifiers and MLIR's accept it. xDSL takes a slice of the wrong size, for
one, and our passes would give it a meaning. Such rules are not in the ops' own `verify_`, since
installing us must not make xDSL refuse what it took before. Only our passes and commands ask.
"""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.parser import Parser

from xdsl_bufferization.compat.reading import input_message, invalid_op_message
from xdsl_bufferization.ir.errors import BufferizationError


class InputError(BufferizationError):
    """The input does not decode, parse or verify. The message says where, and why."""


def read_module(ctx: Context, source: str | bytes, name: str, first_line: int = 1) -> ModuleOp:
    """The valid module in `source`, or an `InputError`. Bytes are read as UTF-8.

    Messages call the input `name`, and take `source` to start in `first_line` of it.
    """
    try:
        module = Parser(ctx, source, name).parse_module()
        module.verify()
        _apply_rules(module)
    except Exception as error:
        if (message := input_message(error, name, first_line)) is None:
            raise
        raise InputError(message) from None
    return module


def refuse_invalid(root: Operation, *, verified: bool = False) -> None:
    """Raises an `InputError` that names the first op within `root` that is not valid.

    With `verified`, it saves the time of `root.verify()`, which the caller has run.
    """
    try:
        if not verified:
            root.verify()
        _apply_rules(root)
    except Exception as error:
        raise InputError(invalid_op_message(error)) from None


def _apply_rules(root: Operation) -> None:
    # Imported late, since the rules load most of the dialects.
    from xdsl_bufferization.dialects.validation._rules import apply_rules

    apply_rules(root)
