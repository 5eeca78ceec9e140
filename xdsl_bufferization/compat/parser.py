"""Text that MLIR reads and xDSL's parser refuses, or reads in quadratic time."""

# pyright: reportPrivateUsage=false

import re
import struct
from collections.abc import Sequence
from io import BytesIO, TextIOWrapper
from typing import NoReturn, Self

from xdsl.context import Context
from xdsl.dialects.builtin import UNKNOWN_LOC, ModuleOp
from xdsl.ir import Attribute, Block, BlockArgument, Region, SSAValue
from xdsl.parser import AttrParser, Parser
from xdsl.parser.core import ForwardDeclaredValue
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.lexer import Position, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.compat.reading import current_place, note_place
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.nesting import TOO_DEEP, room_to_recurse

_stock_init = Parser.__init__
_stock_module = Parser.parse_module
_stock_region = Parser.parse_optional_region
_stock_string = MLIRLexer._lex_string_literal

_NO_OP = "Could not parse entire input!"


def decode(source: str | bytes) -> str:
    """The text of a UTF-8 file, with or without a byte order mark, and with any line ends."""
    if isinstance(source, bytes):
        return TextIOWrapper(BytesIO(source), encoding="utf-8-sig").read()
    return source.removeprefix("\N{BYTE ORDER MARK}")


class _Scopes(dict[str, tuple[SSAValue, ...]]):
    """The values in scope, oldest first. xDSL copies them for each region; we pop them after it."""

    def copy(self) -> Self:
        return self


@amend
class FileParser(Parser):
    def __init__(self, ctx: Context, input: str | bytes, name: str = "<unknown>") -> None:
        _stock_init(self, ctx, input if stock_syntax_wanted() else decode(input), name)
        self.ssa_values = _Scopes()

    def parse_module(self, allow_implicit_module: bool = True) -> ModuleOp:
        try:
            with room_to_recurse():
                return _stock_module(self, allow_implicit_module)
        except ParseError as error:
            # xDSL says this at the end of the text only if it has met no op.
            is_at_end = self._current_token.kind == MLIRTokenKind.EOF
            if allow_implicit_module and is_at_end and error.msg == _NO_OP:
                return ModuleOp([])
            note_place(error, current_place(self))
            raise
        except RecursionError:
            raise BufferizationError(f"error: {self.lexer.input.name} {TOO_DEEP}") from None
        except (ValueError, OverflowError, struct.error) as error:
            # Such as a number too large for the attribute that is to hold it.
            raise ParseError(self._current_token.span, str(error)) from error
        except Exception as error:
            note_place(error, current_place(self))
            raise

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        outer_count = len(self.ssa_values)
        region = _stock_region(self, arguments)
        while len(self.ssa_values) > outer_count:
            self.ssa_values.popitem()
        return region

    def _parse_optional_block_arg_list(self, block: Block) -> Block | None:
        """The stock method copies all earlier arguments to add each one."""
        if self._current_token.kind != MLIRTokenKind.L_PAREN:
            return None
        arguments: list[BlockArgument] = []

        def parse_one() -> None:
            name = self._parse_token(MLIRTokenKind.PERCENT_IDENT, "block argument expected")
            self.parse_punctuation(":")
            type, location = self.parse_attribute(), self.parse_optional_location()
            arguments.append(BlockArgument(type, block, len(arguments), location or UNKNOWN_LOC))
            self._register_ssa_definition(name.text[1:], arguments[-1:], name.span)

        self.parse_comma_separated_list(self.Delimiter.PAREN, parse_one)
        block._args = tuple(arguments)
        return block


@amend
class UndefinedValue(ForwardDeclaredValue):
    @property
    def owner(self) -> NoReturn:
        """One is left over where an op uses a value that only its own region defines."""
        raise VerifyException("a value is used outside the region that defines it")


@amend
class ShapeParser(AttrParser):
    def parse_ranked_shape(self) -> tuple[list[int], Attribute]:
        """The stock method refuses a space before the element type, as in `2 x f32`."""
        sizes: list[int] = []
        while self._current_token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            sizes.append(self.parse_shape_dimension())
            self.parse_shape_delimiter()
        return sizes, self.expect(self.parse_optional_type, "Expected shape type.")


# A comment ends at a lone carriage return too, as in MLIR.
MLIRLexer._whitespace_regex = re.compile(r"(?://[^\n\r]*+|\s++)*+", re.ASCII)

# The stock pattern takes exponential time over a string that lacks its closing quote.
MLIRLexer._unescaped_characters_regex = re.compile(
    r'"(?:[^"\\\n\v\f]++|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+"'
)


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
