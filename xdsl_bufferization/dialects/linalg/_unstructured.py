"""`softmax`, `pack` and `unpack`: ops with a destination, but with no body and no maps."""

from abc import ABC
from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DenseArrayBase,
    IndexType,
    IntegerAttr,
    MemRefType,
    TensorType,
    i64,
)
from xdsl.dialects.utils import get_dynamic_index_list, split_dynamic_index_list
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufferization.dialects._checks import expect, shapes_agree, value_shape
from xdsl_bufferization.dialects._syntax import (
    parse_i64,
    parse_i64_array,
    parse_mixed_list,
    parse_results,
    print_mixed_list,
    print_results,
    print_typed_values,
)
from xdsl_bufferization.dialects.linalg import _syntax as syntax


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    """Writes to `output` the softmax of `input` along one dimension."""

    name = "linalg.softmax"

    input = operand_def(TensorType | MemRefType)
    output = operand_def(TensorType | MemRefType)
    dimension = prop_def(IntegerAttr[I64])
    result = var_result_def(TensorType)

    def __init__(self, input: SSAValue, output: SSAValue, dimension: int):
        super().__init__(
            operands=(input, output),
            result_types=(syntax.tensor_types((output,)),),
            properties={"dimension": IntegerAttr(dimension, i64)},
        )

    def verify_(self) -> None:
        shape = value_shape(self.input)
        expect(self, shapes_agree(shape, value_shape(self.output)), "operands of one shape")
        expect(self, 0 <= self.dimension.value.data < len(shape), "a dimension of its input")
        same = syntax.element_type(self.input) == syntax.element_type(self.output)
        expect(self, same, "operands of one element type")
        results = syntax.tensor_types((self.output,))
        expect(self, list(self.result_types) == results, "a result for a tensor output")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            dimension = parse_i64(parser)
        return cls.create(
            operands=[
                *syntax.parse_operands(parser, "ins"),
                *syntax.parse_operands(parser, "outs"),
            ],
            result_types=parse_results(parser),
            properties={"dimension": IntegerAttr(dimension, i64)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" dimension({self.dimension.value.data})")
        syntax.print_operands(printer, (self.input,), (self.output,))
        print_results(printer, self)


class _RelayoutOp(IRDLOperation, ABC):
    """A move between a plain tensor and its tiles. MLIR 22 has these on tensors only."""

    outer_dims_perm = opt_prop_def(DenseArrayBase[I64])
    inner_dims_pos = prop_def(DenseArrayBase[I64])
    static_inner_tiles = prop_def(DenseArrayBase[I64])
    result = result_def(TensorType)

    def _initialize(
        self,
        operands: Sequence[SSAValue | None],
        inner_dims_pos: Sequence[int],
        tiles: Sequence[SSAValue | int],
        outer_dims_perm: Sequence[int],
    ) -> None:
        static, dynamic = split_dynamic_index_list(tiles, DYNAMIC_INDEX)
        lists = {"inner_dims_pos": inner_dims_pos, "static_inner_tiles": static}
        if outer_dims_perm:
            lists["outer_dims_perm"] = outer_dims_perm
        super().__init__(
            operands=(*operands, dynamic),
            result_types=(cast(SSAValue, operands[1]).type,),
            properties={name: DenseArrayBase.from_list(i64, lists[name]) for name in lists},
        )

    def tiles(self) -> list[SSAValue | int]:
        """The size of the tile in each of `inner_dims_pos`."""
        dynamic: Sequence[SSAValue] = getattr(self, "inner_tiles")  # noqa: B009
        return get_dynamic_index_list(self.static_inner_tiles.get_values(), dynamic, DYNAMIC_INDEX)

    def _verify_layout(self, plain: SSAValue, packed: SSAValue, dynamic_tiles: int) -> None:
        sizes, tiles = list(value_shape(plain)), self.static_inner_tiles.get_values()
        tiled, dims = self.inner_dims_pos.get_values(), list(range(len(sizes)))
        order = list(self.outer_dims_perm.get_values() if self.outer_dims_perm else ()) or dims
        expect(
            self, self.result.type == self.operands[1].type, "a result of its destination's type"
        )
        expect(self, syntax.element_type(plain) == syntax.element_type(packed), "one element type")
        expect(self, sorted(order) == dims, "outer_dims_perm to be a permutation")
        expect(self, len(set(tiled) & set(dims)) == len(tiled), "distinct inner_dims_pos in range")
        expect(self, len(tiles) == len(tiled), "a tile size for each of inner_dims_pos")
        expect(
            self, tiles.count(DYNAMIC_INDEX) == dynamic_tiles, "an operand for each dynamic tile"
        )
        expect(self, all(tile > 0 or tile == DYNAMIC_INDEX for tile in tiles), "tiles above 0")
        for dim, tile in zip(tiled, tiles, strict=True):
            sizes[dim] = (
                DYNAMIC_INDEX if DYNAMIC_INDEX in (sizes[dim], tile) else -(-sizes[dim] // tile)
            )
        expected = [*(sizes[dim] for dim in order), *tiles]
        expect(
            self, shapes_agree(expected, value_shape(packed)), "a packed shape that fits the tiles"
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        padding = (syntax.parse_operands(parser, "padding_value")[:1],) if cls is PackOp else ()
        properties: dict[str, Attribute] = {}
        if parser.parse_optional_keyword("outer_dims_perm"):
            parser.parse_punctuation("=")
            properties["outer_dims_perm"] = parse_i64_array(parser)
        properties["inner_dims_pos"] = syntax.parse_dimensions(parser, "inner_dims_pos")
        parser.parse_keyword("inner_tiles")
        parser.parse_punctuation("=")
        properties["static_inner_tiles"], tiles = parse_mixed_list(parser, parser.Delimiter.SQUARE)
        parser.parse_keyword("into")
        dest = parser.parse_unresolved_operand()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(source, parser.parse_type())
        parser.parse_punctuation("->")
        dest = parser.resolve_operand(dest, parser.parse_type())
        return cls.build(
            operands=(source, dest, *padding, tiles),
            result_types=(dest.type,),
            properties=properties,
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        source, dest = self.operands[:2]
        printer.print_string(" ")
        printer.print_ssa_value(source)
        if isinstance(self, PackOp) and self.padding_value is not None:
            printer.print_string(" padding_value")
            print_typed_values(printer, (self.padding_value,))
        if self.outer_dims_perm:
            syntax.print_dimensions(printer, "outer_dims_perm", self.outer_dims_perm.get_values())
        syntax.print_dimensions(printer, "inner_dims_pos", self.inner_dims_pos.get_values())
        printer.print_string(" inner_tiles = [")
        print_mixed_list(printer, self.tiles())
        printer.print_string("] into ")
        printer.print_ssa_value(dest)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list((source.type, dest.type), printer.print_attribute, " -> ")


@irdl_op_definition
class PackOp(_RelayoutOp):
    """Cuts `source` into tiles, whose dimensions come last. Partial tiles are padded."""

    name = "linalg.pack"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    padding_value = opt_operand_def()
    inner_tiles = var_operand_def(IndexType)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        source: SSAValue,
        dest: SSAValue,
        inner_dims_pos: Sequence[int],
        tiles: Sequence[SSAValue | int],
        outer_dims_perm: Sequence[int] = (),
        padding_value: SSAValue | None = None,
    ):
        self._initialize((source, dest, padding_value), inner_dims_pos, tiles, outer_dims_perm)

    def verify_(self) -> None:
        self._verify_layout(self.source, self.dest, len(self.inner_tiles))
        if self.padding_value is not None:
            fits = self.padding_value.type == syntax.element_type(self.source)
            expect(self, fits, "a padding value of its element type")
            return
        tiles, shape = self.static_inner_tiles.get_values(), value_shape(self.source)
        for dim, tile in zip(self.inner_dims_pos.get_values(), tiles, strict=True):
            whole = DYNAMIC_INDEX in (shape[dim], tile) or shape[dim] % tile == 0
            expect(self, whole, "a padding value where a tile is partial")


@irdl_op_definition
class UnPackOp(_RelayoutOp):
    """Undoes a `linalg.pack`, and drops its padding."""

    name = "linalg.unpack"

    source = operand_def(TensorType)
    dest = operand_def(TensorType)
    inner_tiles = var_operand_def(IndexType)

    def __init__(
        self,
        source: SSAValue,
        dest: SSAValue,
        inner_dims_pos: Sequence[int],
        tiles: Sequence[SSAValue | int],
        outer_dims_perm: Sequence[int] = (),
    ):
        self._initialize((source, dest), inner_dims_pos, tiles, outer_dims_perm)

    def verify_(self) -> None:
        self._verify_layout(self.dest, self.source, len(self.inner_tiles))
