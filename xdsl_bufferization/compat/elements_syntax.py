"""Reads and prints constant tensors as MLIR does: `dense`, `sparse` and `dense_resource`."""

# pyright: reportPrivateUsage=false

import re
from collections.abc import Sequence
from math import prod
from typing import Any, cast

from xdsl.dialect_interfaces.op_asm import OpAsmDialectInterface
from xdsl.dialects.builtin import (
    AnyDenseElement,
    Builtin,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    IntegerType,
    RankedStructure,
    Signedness,
    TensorType,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.elements import (
    Filling,
    LazyBytes,
    scalar_type,
    splat,
    splat_element,
)
from xdsl_bufferization.compat.numbers import refuse_wide_floats
from xdsl_bufferization.compat.patching import amend, replace, stock_syntax_wanted

_Elements = DenseIntOrFPElementsAttr[AnyDenseElement]
_DenseType = RankedStructure[AnyDenseElement]

_LARGEST_UNPACKED_SPLAT = 1 << 12

# A literal with no shape of its own: one element, or hexadecimal digits.
_FLAT_LITERAL = re.compile(r'<\s*(?:[-+.\w(][-+.\w(), ]*+|"0x(?P<hex>[0-9A-Fa-f]++)")\s*>')

_parse_stock = AttrParser.parse_dense_int_or_fp_elements_attr
_parse_stock_type = AttrParser._parse_dense_literal_type
_print_stock = _Elements.print_without_type
_from_list: Any = _Elements.from_list


def _odd_width(element: AnyDenseElement) -> int | None:
    """The width of an integer type that MLIR packs tighter than xDSL, such as `i1` or `i24`."""
    if not isinstance(element, IntegerType):
        return None
    width = element.bitwidth
    return width if width != 8 * element.compile_time_size else None


def _unpack_odd_width(type: _DenseType, digits: str) -> list[int] | None:
    """The elements, if `digits` are in MLIR's packing and that is not xDSL's."""
    width, count = _odd_width(type.element_type), prod(type.get_shape())
    if width is None or len(digits) % 2:
        return None
    data = bytes.fromhex(digits)
    if width == 1:
        # Imported late: `xdsl-opt` loads this file on every start.
        import numpy

        if count <= 1 or len(data) != (count + 7) // 8:
            return None
        packed = numpy.frombuffer(data, numpy.uint8)
        return numpy.unpackbits(packed, count=count, bitorder="little").tolist()
    size = (width + 7) // 8
    if len(data) not in (size, size * count):
        return None
    words = (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
    element = cast(IntegerType, type.element_type)
    lowest = 0 if element.signedness.data is Signedness.UNSIGNED else -(2 ** (width - 1))
    return [(word - lowest) % 2**width + lowest for word in words]


@replace(DenseIntOrFPElementsAttr, "print_without_type")
def print_without_type(self: _Elements, printer: Printer) -> None:
    written = self.data.filling.written if isinstance(self.data, LazyBytes) else None
    if written is not None and written[0] == self.type:
        printer.print_string(f"sparse{written[1]}")
    elif len(self) > _LARGEST_UNPACKED_SPLAT and (element := splat_element(self)):
        _print_stock(splat(scalar_type(self.type), element), printer)
    elif (
        _odd_width(self.type.element_type)
        and not self.is_splat()
        and self.shape_is_complete
        and not stock_syntax_wanted()
    ):
        # MLIR cannot read the hexadecimal digits that xDSL prints for a long list of these.
        with printer.delimited("dense<", ">"):
            self._print_dense_list(self.get_values(), self.get_shape(), printer)
    else:
        _print_stock(self, printer)


def parse_sparse(parser: AttrParser, type: _DenseType) -> _Elements:
    """Reads the `<indices, values>` of a `sparse` constant. All its other elements are 0."""
    refuse_wide_floats(parser, type.element_type, parser.pos)
    size = type.element_type.compile_time_size
    listed: list[tuple[int, bytes]] = []
    start = parser.pos
    parser.parse_punctuation("<")
    if parser._current_token.text != ">":
        positions = _parse_positions(parser, type.get_shape())
        parser.parse_punctuation(",")
        data = _parse_listed_values(parser, TensorType(type.element_type, [len(positions)]))
        listed = [(at, data[i * size : (i + 1) * size]) for i, at in enumerate(positions)]
    text = parser.lexer.input.content[start : parser.pos + 1]
    parser.parse_punctuation(">")
    filling = Filling(prod(type.get_shape()), bytes(size), tuple(listed), (type, text))
    return DenseIntOrFPElementsAttr(type, LazyBytes(filling))


def _parse_positions(parser: AttrParser, shape: Sequence[int]) -> list[int]:
    """Reads `[[0, 3], [2, 1]]`. A lone number stands for one index, with that in each dimension."""
    start, rank = parser.pos, len(shape)
    literals, written = parser._parse_tensor_literal()
    numbers = [literal.to_int(parser, allow_booleans=False) for literal in literals]
    if not written:
        numbers, written = numbers * rank, [1, rank]
    if written[1:] != [rank] and not (len(written) == 1 and (rank == 1 or not numbers)):
        parser.raise_error(f"expected a list of indices of {rank} numbers each", start)
    positions: list[int] = []
    for row in range(written[0]):
        position = 0
        for number, size in zip(numbers[row * rank : (row + 1) * rank], shape, strict=True):
            if not 0 <= number < size:
                parser.raise_error(f"sparse index {row} is out of bounds", start)
            position = position * size + number
        positions.append(position)
    return positions


def _parse_listed_values(parser: AttrParser, type: _DenseType) -> bytes:
    """Reads one value for all, a list, or hexadecimal digits."""
    start, (count,) = parser.pos, type.get_shape()
    if (digits := parser.parse_optional_str_literal()) is None:
        literals, written = parser._parse_tensor_literal()
        if written not in ([], [count]):
            parser.raise_error(f"expected {count} values, one for each index", start)
        values = [literal.to_type(parser, type.element_type) for literal in literals]
    elif (values := _unpack_odd_width(type, digits[2:])) is None:
        data = BytesAttr(bytes.fromhex(digits[2:]))
        values = DenseIntOrFPElementsAttr(type, data).get_values()
    if len(values) not in (1, count):
        parser.raise_error(f"expected {count} values, one for each index", start)
    return _from_list(type, values).data.data


@amend
class ElementsParser(AttrParser):
    def parse_dense_int_or_fp_elements_attr(self, type: _DenseType | None) -> _Elements:
        start = self.pos
        if type is not None:
            refuse_wide_floats(self, type.element_type, start)
        if (literal := _FLAT_LITERAL.match(self.lexer.input.content, start)) is None:
            return _parse_stock(self, type)
        self._resume_from(literal.end())
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        digits = literal["hex"]
        if digits and (values := _unpack_odd_width(type, digits)) is not None:
            return _from_list(type, values)
        end = self.pos
        self._resume_from(start)
        is_splat = not digits or len(digits) == 2 * type.element_type.compile_time_size
        if is_splat and prod(type.get_shape()) > _LARGEST_UNPACKED_SPLAT:
            value = splat(type, _parse_stock(self, scalar_type(type)).data.data)
        else:
            value = _parse_stock(self, type)
        self._resume_from(end)
        return value

    def _parse_dense_literal_type(self) -> _DenseType:
        start = self.pos
        type = _parse_stock_type(self)
        refuse_wide_floats(self, type.element_type, start)
        return type


def parse_elements(parser: AttrParser, type: TensorType) -> _Elements | DenseResourceAttr:
    """Reads `dense<...>`, `sparse<...>` or `dense_resource<...>` with no type after it."""
    if parser.parse_optional_keyword("dense_resource"):
        interface = Builtin.get_interface(OpAsmDialectInterface)
        assert interface is not None
        with parser.in_angle_brackets():
            key = parser._parse_dialect_resource_handle("builtin", interface)
        return DenseResourceAttr.from_params(key, type)
    if not (is_sparse := parser.parse_optional_keyword("sparse")):
        parser.parse_keyword("dense", ", 'sparse', 'dense_resource' or 'uninitialized'")
    if not isa(type, TensorType[AnyDenseElement]) or not type.has_static_shape():
        parser.raise_error(f"a dense value cannot have the type {type}")
    return (
        parse_sparse(parser, type)
        if is_sparse
        else parser.parse_dense_int_or_fp_elements_attr(type)
    )
