"""The one error that a pass raises, and how messages name an op."""

from xdsl.dialects.builtin import FileLineColLoc, StringAttr, UnregisteredOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import PassFailedException


class BufferizationError(PassFailedException):
    """A pass refused its input, and left the module as it was. The message says why."""

    @staticmethod
    def at(op: Operation, problem: str) -> "BufferizationError":
        """An error that names `op` and its function, followed by `problem`."""
        return BufferizationError(f"error: {describe(op)} {problem}")

    @staticmethod
    def of_option(option: str, owner: str, given: object, expected: object) -> "BufferizationError":
        """An error for a wrong value, which says what the option takes."""
        problem = f"option '{option}' of {owner} cannot be '{given}'"
        return BufferizationError(f"error: {problem}; it takes: {expected}")


def printable(text: str) -> str:
    """`text` with its control characters escaped, so that a user's name cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def op_name(op: Operation) -> str:
    """The name that `op` has in the text, also where it is unregistered."""
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name


def source_position(op: Operation) -> str:
    """`file:line:column`, or nothing where the IR does not say."""
    if not isinstance(place := op.location, FileLineColLoc):
        return ""
    return f"{printable(place.filename.data)}:{place.line.data}:{place.column.data}"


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
    return printable(f"{text} ({position})" if (position := source_position(op)) else text)
