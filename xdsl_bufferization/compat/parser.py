"""Text that MLIR reads and xDSL's parser refuses, or reads in quadratic time."""

# pyright: reportPrivateUsage=false

import codecs
from collections.abc import Sequence
from typing import Self

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.parser import AttrParser, Parser
from xdsl.utils.lexer import Position, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.nesting import TOO_DEEP, room_to_recurse
from xdsl_bufferization.compat.patching import amend

_stock_init = Parser.__init__
_stock_module = Parser.parse_module
_stock_region = Parser.parse_optional_region
_stock_string = MLIRLexer._lex_string_literal


def _decode(source: str | bytes) -> str:
    if isinstance(source, bytes):
        wide = source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        # An undecodable byte is then harmless in a comment, and a syntax error anywhere else.
        source = source.decode("utf-16" if wide else "utf-8", errors="backslashreplace")
    return source.removeprefix("\N{BYTE ORDER MARK}")


class _Scopes(dict[str, tuple[SSAValue, ...]]):
    """The values in scope, oldest first. xDSL copies them for each region; we pop them after it."""

    def copy(self) -> Self:
        return self


@amend
class FileParser(Parser):
    def __init__(self, ctx: Context, input: str | bytes, name: str = "<unknown>") -> None:
        _stock_init(self, ctx, _decode(input), name)
        self.ssa_values = _Scopes()

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            with room_to_recurse():
                return _stock_module(self, allow_implicit_module)
        except RecursionError:
            raise BufferizationError(f"error: {self.lexer.input.name} {TOO_DEEP}") from None

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        outer_count = len(self.ssa_values)
        region = _stock_region(self, arguments)
        while len(self.ssa_values) > outer_count:
            self.ssa_values.popitem()
        return region


@amend
class ShapeParser(AttrParser):
    def parse_ranked_shape(self) -> tuple[list[int], Attribute]:
        """The stock method refuses a space before the element type, as in `2 x f32`."""
        sizes: list[int] = []
        while self._current_token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            self.parse_shape_delimiter()
        return sizes, self.expect(self.parse_optional_type, "Expected shape type.")


@amend
class Lexer(MLIRLexer):
    def _lex_string_literal(self, start_pos: Position) -> MLIRToken:
        """Printers escape what is not ASCII. The stock method then sees bytes, not a name."""
        token = _stock_string(self, start_pos)
        if token.kind is MLIRTokenKind.BYTES_LIT and isinstance(token.span, StringLiteral):
            try:
                token.span.bytes_contents.decode()
            except UnicodeDecodeError:
                return token
            return Token(MLIRTokenKind.STRING_LIT, token.span)
        return token
