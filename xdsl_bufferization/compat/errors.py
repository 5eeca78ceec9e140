"""The one error that a pass raises, and how messages name an op."""

from xdsl.dialects.builtin import FileLineColLoc, StringAttr, UnregisteredOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import PassFailedException


class BufferizationError(SystemExit, PassFailedException):
    """A pass refused its input, and left the module as it was.

    As a `SystemExit` it ends `xdsl-opt` with its message and no traceback. As a
    `PassFailedException` it works with `--verify-diagnostics` and `except Exception`.
    The order of the bases matters: swapped, the process exits with 0 and says nothing.
    """

    @staticmethod
    def at(op: Operation, problem: str) -> "BufferizationError":
        """An error that names `op` and its function, followed by `problem`."""
        return BufferizationError(f"error: {describe(op)} {problem}")


def op_name(op: Operation) -> str:
    """The name that `op` has in the text, also where it is unregistered."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def source_position(op: Operation) -> str:
    """`file:line:column`, or nothing where the IR does not say."""
    if not isinstance(place := op.location, FileLineColLoc):
        return ""
    return f"{place.filename.data}:{place.line.data}:{place.column.data}"


def describe(op: Operation) -> str:
    """Such as `'tensor.insert' in @main (model.py:3:1)`."""
    text = f"'{op_name(op)}'"
    scope: Operation | None = op
    while scope is not None:
        name = scope.properties.get("sym_name") or scope.attributes.get("sym_name")
        if isinstance(name, StringAttr):
            text += f" @{name.data}" if scope is op else f" in @{name.data}"
            break
        scope = scope.parent_op()
    return f"{text} ({position})" if (position := source_position(op)) else text
