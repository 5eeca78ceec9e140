"""Numbers that xDSL cannot hold, or changes: wide integers, and the bits of a NaN."""

# pyright: reportPrivateUsage=false

import math
import struct
from collections.abc import Iterator, Sequence
from typing import Any, Self, get_args

from xdsl.dialects.builtin import (
    AnyFloat,
    ComplexType,
    DenseArrayBase,
    Float64Type,
    Float80Type,
    Float128Type,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    Signedness,
)
from xdsl.ir import Attribute
from xdsl.parser import AttrParser
from xdsl.utils.hints import isa
from xdsl.utils.lexer import Span

from xdsl_bufferization.compat.patching import amend, replace

_stock_size: Any = IntegerType.compile_time_size
_stock_integers: Any = {
    name: getattr(IntegerType, name) for name in ("pack", "unpack", "iter_unpack")
}
_stock_to_type = AttrParser._TensorLiteralElement.to_type
_stock_array = AttrParser._parse_builtin_densearray_attr
_stock_number = AttrParser.parse_optional_builtin_int_or_float_attr


# xDSL packs integers with `struct`, which ends at 64 bits.


@replace(IntegerType, "compile_time_size")
@property
def integer_size(self: IntegerType) -> int:
    return self.size if self.width.data > 64 else _stock_size.fget(self)


@replace(IntegerType, "pack")
def pack_integers(self: IntegerType, values: Sequence[int]) -> bytes:
    if self.width.data <= 64:
        return _stock_integers["pack"](self, values)
    signed = self.signedness.data is not Signedness.UNSIGNED
    return b"".join(value.to_bytes(self.size, "little", signed=signed) for value in values)


@replace(IntegerType, "iter_unpack")
def iter_integers(self: IntegerType, buffer: bytes, /) -> Iterator[int]:
    if self.width.data <= 64:
        return _stock_integers["iter_unpack"](self, buffer)
    signed = self.signedness.data is not Signedness.UNSIGNED
    words = struct.iter_unpack(f"{self.size}s", buffer)
    return (int.from_bytes(word, "little", signed=signed) for (word,) in words)


@replace(IntegerType, "unpack")
def unpack_integers(self: IntegerType, buffer: bytes, num: int, /) -> tuple[int, ...]:
    if self.width.data <= 64:
        return _stock_integers["unpack"](self, buffer, num)
    return tuple(self.iter_unpack(buffer))


class _ExactNaN(float):
    """A NaN that remembers its bits, which the way through a Python float would lose.

    As a float it is another NaN for other bits, since xDSL compares attributes by that float.
    """

    type: Attribute
    raw: bytes

    @classmethod
    def of(cls, type: Attribute, raw: bytes) -> Self:
        quiet_nan = 0x7FF8 << 48
        (value,) = struct.unpack("<d", struct.pack("<Q", quiet_nan | int.from_bytes(raw, "little")))
        nan = cls(value)
        nan.type, nan.raw = type, raw
        return nan


def _keep_nan_bits(float_type: Any) -> None:
    stock_pack, stock_unpack = float_type.pack, float_type.unpack
    stock_iter, stock_pack_into = float_type.iter_unpack, float_type.pack_into

    def exact(type: AnyFloat, value: float, buffer: bytes, index: int) -> float:
        if not math.isnan(value):
            return value
        size = type.compile_time_size
        raw = bytes(memoryview(buffer)[index * size : (index + 1) * size])
        return value if stock_pack(type, (value,)) == raw else _ExactNaN.of(type, raw)

    def iter_unpack(self: AnyFloat, buffer: bytes, /) -> Iterator[float]:
        values = enumerate(stock_iter(self, buffer))
        return (exact(self, value, buffer, index) for index, value in values)

    def unpack(self: AnyFloat, buffer: bytes, num: int, /) -> tuple[float, ...]:
        values = stock_unpack(self, buffer, num)
        return tuple(iter_unpack(self, buffer)) if any(map(math.isnan, values)) else values

    def pack_into(self: AnyFloat, buffer: bytearray, offset: int, value: float) -> None:
        stock_pack_into(self, buffer, offset, value)
        if isinstance(value, _ExactNaN) and value.type == self:
            memoryview(buffer)[offset : offset + len(value.raw)] = value.raw

    def pack(self: AnyFloat, values: Sequence[float]) -> bytes:
        packed = stock_pack(self, values)
        if _ExactNaN not in map(type, values):
            return packed
        buffer = bytearray(packed)
        for index, value in enumerate(values):
            pack_into(self, buffer, index * self.compile_time_size, value)
        return bytes(buffer)

    for method in (iter_unpack, unpack, pack_into, pack):
        setattr(float_type, method.__name__, method)


for _float_type in get_args(AnyFloat):
    if _float_type not in (Float64Type, Float80Type, Float128Type):
        _keep_nan_bits(_float_type)


def refuse_wide_floats(parser: AttrParser, type: Attribute, position: int) -> None:
    """A Python float has too few bits for these, and xDSL fails when it comes to print one."""
    element = type.element_type if isa(type, ComplexType) else type
    if isinstance(element, Float80Type | Float128Type):
        parser.raise_error(f"constants of type {type} are not supported", position)


@replace(AttrParser._TensorLiteralElement, "to_type")
def literal_to_type(self: AttrParser._TensorLiteralElement, parser: AttrParser, type: Any) -> Any:
    """`0xFF800000` gives the bits of a float. The stock method takes it for a large number."""
    if isinstance(self.value, tuple) != isinstance(type, ComplexType):
        parser.raise_error(f"this is no value of type {type}", self.span)
    if isinstance(self.value, tuple) and isa(type, ComplexType[AnyFloat]):
        parts = zip(self.value, self.span.text[1:].split(","), strict=True)
        return tuple(_float(parser, *part, type.element_type, self.span) for part in parts)
    if not isinstance(self.value, tuple) and isinstance(type, AnyFloat):
        return _float(parser, self.value, self.span.text, type, self.span)
    return _stock_to_type(self, parser, type)


def _float(parser: AttrParser, value: float, text: str, type: AnyFloat, span: Span[str]) -> float:
    if not (isinstance(value, int) and text.lstrip().startswith("0x")):
        return float(value)
    if value.bit_length() > type.bitwidth:
        parser.raise_error(f"too many bits for {type}", span)
    return next(type.iter_unpack(value.to_bytes(type.compile_time_size, "little")))


@amend
class _NumberParser(AttrParser):
    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        position = self.pos
        if (number := _stock_number(self)) is not None:
            refuse_wide_floats(self, number.type, position)
        return number

    def _parse_builtin_densearray_attr(self) -> DenseArrayBase | None:
        """Also reads the bits of a float, as in `array<f32: 0x7F800000>`."""
        start = self.pos
        self.parse_characters("<", " in dense array")
        type = self.parse_attribute()
        refuse_wide_floats(self, type, start)
        content = self.lexer.input.content
        if not isinstance(type, AnyFloat) or "0x" not in content[start : content.find(">", start)]:
            self._resume_from(start)
            return _stock_array(self)
        self.parse_characters(":", " in dense array")
        parts = self.parse_comma_separated_list(self.Delimiter.NONE, self._parse_bool_int_or_float)
        self.parse_characters(">", " in dense array")
        values = [_float(self, value, span.text, type, span) for value, span in parts]
        return DenseArrayBase.from_list(type, values)

    def _parse_optional_complex(self) -> Any:
        """MLIR prints a part that is infinite or a NaN as bits: `(0x7F800000, 1.0)`."""
        start = self.pos
        if self.parse_optional_punctuation("(") is None:
            return None
        real = self._parse_bool_int_or_float()
        self.parse_punctuation(",")
        imaginary = self._parse_bool_int_or_float()
        kinds = {type(value) for value, span in (real, imaginary) if span.text[:2] != "0x"}
        if len(kinds) > 1:
            self.raise_error("Complex value must be either (float, float) or (int, int)")
        end = self._current_token.span.end
        self.parse_punctuation(")")
        return (real[0], imaginary[0]), Span(start, end, self.lexer.input)
