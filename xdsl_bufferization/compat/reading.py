"""One short message, with its place, for input that does not decode, parse or verify.

xDSL's exceptions keep their classes and their words. They only learn where they were raised.
"""

from typing import Any, NamedTuple

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr, UnknownLoc
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.utils.exceptions import DiagnosticException, ParseError

from xdsl_bufferization.compat.patching import amend, replace
from xdsl_bufferization.ir.errors import describe, printable

_LONGEST_REASON = 400

CONVERSION_NOTE = (
    "note: if this is MLIR's bytecode, or custom syntax that xDSL does not know, convert it with "
    "`mlir-opt --mlir-print-op-generic`, and read that with --allow-unregistered-dialect"
)

_stock_operation = Parser.parse_operation
_stock_verify = Operation.verify


class TextPlace(NamedTuple):
    """A line and a column of the input, both counted from 1."""

    line: int
    column: int


def input_message(error: BaseException, name: str, first_line: int = 1) -> str | None:
    """What to tell the user, if `error` came from decoding, parsing or verifying the input."""

    def at(place: TextPlace | None, reason: str) -> str:
        where = name if place is None else f"{name}:{place.line + first_line - 1}:{place.column}"
        return f"error: {printable(where)}: {_one_line(reason)}"

    if (op := invalid_op(error)) is not None:
        return at(place_in_text(op), f"{describe(op)} is not valid: {_reason(error)}")
    if isinstance(error, UnicodeDecodeError) and "_parser_place" not in vars(error):
        before = bytes(error.object[: error.start])
        place = TextPlace(before.count(b"\n") + 1, len(before) - before.rfind(b"\n"))
        return f"{at(place, 'this is not UTF-8; save the file as UTF-8')}\n{CONVERSION_NOTE}"
    if isinstance(error, ParseError):
        location = error.span.get_location()
        place = TextPlace(location.line - error.span.line_offset, location.col)
        return f"{at(place, error.msg)}\n{CONVERSION_NOTE}"
    if (place := vars(error).get("_parser_place")) is not None:
        return at(place, _reason(error))
    return None


def invalid_op_message(error: BaseException) -> str:
    """The message for an error from a verifier, where the name of the input is not known."""
    if (op := invalid_op(error)) is None:
        return f"error: {_one_line(_reason(error))}"
    place = place_in_text(op)
    line = "" if place is None else f", line {place.line},"
    return f"error: {_one_line(f'{describe(op)}{line} is not valid: {_reason(error)}')}"


def _reason(error: BaseException) -> str:
    """Some of xDSL's parsers and verifiers meet bad input with a bare assertion or index error."""
    if isinstance(error, DiagnosticException | ValueError | NotImplementedError) and str(error):
        return str(error)
    return f"xDSL stops at it with {error!r}"


def _one_line(reason: str) -> str:
    """A reason may quote the input, which may be huge or hold control characters."""
    text = " ".join(reason[: 4 * _LONGEST_REASON].split())
    if len(text) > _LONGEST_REASON:
        text = f"{text[:_LONGEST_REASON]}..."
    return printable(text)


def place_in_text(op: Operation) -> TextPlace | None:
    """Where `op` stands in the text that it was read from, or else the nearest op around it."""
    scope: Operation | None = op
    while scope is not None and "_place_in_text" not in vars(scope):
        scope = scope.parent_op()
    return None if scope is None else vars(scope)["_place_in_text"]


def locate_ops(module: Operation, name: str, first_line: int = 1) -> None:
    """Gives each op with no location its place, which passes hand on, for messages to point at."""
    file = StringAttr(name)
    for op in module.walk():
        if isinstance(op.location, UnknownLoc) and (place := place_in_text(op)) is not None:
            line = IntAttr(place.line + first_line - 1)
            op.location = FileLineColLoc(file, line, IntAttr(place.column))


def invalid_op(error: BaseException) -> Operation | None:
    """The op whose verifier raised `error`."""
    return vars(error).get("_invalid_op")


def blame(error: BaseException, op: Operation) -> None:
    """Notes that `error` is about `op`, unless it is about an op within it."""
    vars(error).setdefault("_invalid_op", op)


@replace(Operation, "verify")
def verify_op(self: Operation, verify_nested_ops: bool = True) -> None:
    try:
        _stock_verify(self, verify_nested_ops)
    except Exception as error:
        blame(error, self)
        raise


class _LineCounter:
    """Finds places in a text. It reads on from the last one, so all of them take linear time."""

    def __init__(self, text: Any):
        self._text = text
        self._position, self._line, self._line_start = 0, 1, 0

    def place(self, position: int) -> TextPlace:
        if position < self._position:
            self._position, self._line, self._line_start = 0, 1, 0
        if breaks := self._text.count("\n", self._position, position):
            self._line += breaks
            self._line_start = self._text.rfind("\n", self._position, position) + 1
        self._position = position
        return TextPlace(self._line, position - self._line_start + 1)


@amend
class _PlacingParser(Parser):
    def parse_operation(self) -> Operation:
        place = current_place(self)
        try:
            op = _stock_operation(self)
        except Exception as error:
            note_place(error, place)
            raise
        vars(op)["_place_in_text"] = place
        return op


def current_place(parser: Parser) -> TextPlace:
    if (lines := vars(parser).get("_lines")) is None:
        lines = vars(parser)["_lines"] = _LineCounter(parser.lexer.input.content)
    return lines.place(parser.pos)


def note_place(error: BaseException, place: TextPlace) -> None:
    """Notes where the parser was when it met `error`, unless a nearer place is known."""
    vars(error).setdefault("_parser_place", place)
