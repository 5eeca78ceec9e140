"""`map`, `reduce`, `broadcast` and `transpose`: their results and maps follow from the operands."""

from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, MemRefType, TensorType
from xdsl.dialects.linalg import ops as stock
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import expect
from xdsl_bufferization.dialects._syntax import take_properties
from xdsl_bufferization.dialects.linalg import _syntax as syntax
from xdsl_bufferization.dialects.linalg._checks import verify_structure
from xdsl_bufferization.dialects.linalg._named import Maps, iterators, pointwise_maps, rank

# The one op of a short form such as `linalg.map { arith.addf }`, and its attributes.
_Payload = tuple[type[Operation], dict[str, Attribute]]


def _parse_payload(parser: Parser) -> _Payload | None:
    if parser.parse_optional_punctuation("{") is None:
        return None
    position = parser.pos
    name = parser.parse_optional_str_literal() or parser.parse_identifier()
    if (op_type := parser.ctx.get_optional_op(name)) is None:
        parser.raise_error(f"Operation {name} is not registered", position)
    attributes = parser.parse_optional_attr_dict()
    parser.parse_punctuation("}")
    return op_type, attributes


def _payload_body(payload: _Payload, operands: Sequence[SSAValue], order: Sequence[int]) -> Region:
    """A body that applies the payload to the elements of the operands numbered in `order`."""
    op_type, attributes = payload
    block = Block(arg_types=[syntax.element_type(operand) for operand in operands])
    op = op_type.create(
        operands=[block.args[number] for number in order],
        result_types=block.arg_types[-1:],
        properties=take_properties(op_type, attributes),
        attributes=attributes,
    )
    block.add_ops((op, stock.YieldOp(*op.results)))
    return Region(block)


def _parse_body(parser: Parser) -> Region:
    def parse_argument() -> Parser.Argument:
        argument = parser.parse_argument()
        argument.location = parser.parse_optional_location()
        return argument

    return parser.parse_region(
        parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
    )


def _print_body(printer: Printer, body: Region) -> None:
    printer.print_string("\n")
    with printer.in_parens():
        printer.print_list(body.block.args, printer.print_block_argument)
    printer.print_string(" ")
    printer.print_region(body, print_entry_block_args=False)


def _without(dimensions: Sequence[int], loops: int) -> AffineMapAttr:
    kept = (AffineDimExpr(dim) for dim in range(loops) if dim not in dimensions)
    return AffineMapAttr(AffineMap(loops, 0, tuple(kept)))


def _verify_dimensions(op: Operation, dimensions: Sequence[int], loops: int) -> None:
    distinct = len(set(dimensions)) == len(dimensions)
    in_range = all(0 <= dim < loops for dim in dimensions)
    expect(op, distinct and in_range, f"distinct dimensions from 0 to {loops - 1}")


@irdl_op_definition
class MapOp(LinalgStructuredOperation):
    """Applies its body to the elements of inputs that have the shape of the output."""

    name = "linalg.map"

    inputs = var_operand_def(TensorType | MemRefType)
    outputs = operand_def(TensorType | MemRefType)  # pyright: ignore[reportAssignmentType]

    def __init__(self, inputs: Sequence[SSAValue], init: SSAValue, body: Region):
        results = syntax.tensor_types((init,))
        super().__init__(operands=(inputs, init), result_types=(results,), regions=(body,))

    def get_indexing_maps(self) -> Maps:
        return pointwise_maps(self.operands)

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return iterators("p" * rank(self.operands[-1]))

    def verify_(self) -> None:
        shapes = {cast(TensorType, kind).get_shape() for kind in self.operand_types}
        expect(self, len(shapes) == 1, "operands of one shape")
        verify_structure(self)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs = syntax.parse_operands(parser, "ins")
        outputs = syntax.parse_operands(parser, "outs")
        if len(outputs) != 1:
            parser.raise_error("'linalg.map' expects one output")
        attributes = parser.parse_optional_attr_dict()
        if payload is None:
            body = _parse_body(parser)
        else:
            body = _payload_body(payload, (*inputs, *outputs), range(len(inputs)))
        op = cls(inputs, outputs[0], body)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        # The short form has no room for locations.
        payload = None if printer.print_debuginfo else self._payload()
        if payload is not None:
            defined = payload.get_irdl_definition().properties
            given = {
                name: value
                for name, value in payload.properties.items()
                if name not in defined or value != defined[name].default_value
            }
            printer.print_string(f" {{ {payload.name}")
            printer.print_op_attributes(given | payload.attributes)
            printer.print_string(" }")
        syntax.print_operands(printer, self.inputs, self.operands[-1:])
        printer.print_op_attributes(self.attributes)
        if payload is None:
            _print_body(printer, self.body)

    def _payload(self) -> IRDLOperation | None:
        """The one op of the body, where the short form says all of it."""
        block = self.body.block
        op, last = block.first_op, block.last_op
        if not isinstance(op, IRDLOperation) or last is None or op.next_op is not last:
            return None
        plain = op.operands and not op.regions and not last.attributes
        in_order = tuple(op.operands) == block.args[:-1]
        return op if plain and in_order and tuple(last.operands) == tuple(op.results) else None


# The one output is a single operand to IRDL, but a sequence to all who read structured ops.
setattr(MapOp, "outputs", property(lambda op: op.operands[-1:]))  # noqa: B010


def _parse_one_to_one(
    op_type: type[stock.BroadcastOp | stock.TransposeOp], parser: Parser, keyword: str
) -> Operation:
    attributes = parser.parse_optional_attr_dict()
    inputs, outputs = syntax.parse_operands(parser, "ins"), syntax.parse_operands(parser, "outs")
    if len(inputs) != 1 or len(outputs) != 1:
        parser.raise_error(f"'{op_type.name}' expects one input and one output")
    operands = (*inputs, *outputs)
    block = Block(arg_types=[syntax.element_type(operand) for operand in operands])
    block.add_op(stock.YieldOp(block.args[0]))
    return op_type.create(
        operands=operands,
        result_types=syntax.tensor_types(outputs),
        properties={keyword: syntax.parse_dimensions(parser, keyword)},
        attributes=attributes | parser.parse_optional_attr_dict(),
        regions=(Region(block),),
    )


def _print_head(printer: Printer, op: Operation, keyword: str, dimensions: Sequence[int]) -> None:
    half = len(op.operands) // 2
    syntax.print_operands(printer, op.operands[:half], op.operands[half:], colon=":")
    syntax.print_dimensions(printer, keyword, dimensions)
    printer.print_op_attributes(op.attributes)


_verify_stock_transpose = stock.TransposeOp.verify_
_verify_stock_broadcast = stock.BroadcastOp.verify_


@amend
class TransposeOp(stock.TransposeOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cast(Self, _parse_one_to_one(cls, parser, "permutation"))

    def print(self, printer: Printer) -> None:
        _print_head(printer, self, "permutation", self.permutation.get_values())

    def verify_(self) -> None:
        expect(self, len(self.operands) == 2, "one input and one output")
        _verify_dimensions(self, self.permutation.get_values(), len(self.permutation))
        _verify_stock_transpose(self)


@amend
class BroadcastOp(stock.BroadcastOp):
    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.operands[:1]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.operands[1:]

    def get_indexing_maps(self) -> Maps:
        loops = rank(self.init)
        return ArrayAttr((_without(self.dimensions.get_values(), loops), _without((), loops)))

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return iterators("p" * rank(self.init))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return cast(Self, _parse_one_to_one(cls, parser, "dimensions"))

    def print(self, printer: Printer) -> None:
        _print_head(printer, self, "dimensions", self.dimensions.get_values())

    def verify_(self) -> None:
        _verify_dimensions(self, self.dimensions.get_values(), rank(self.init))
        _verify_stock_broadcast(self)


@amend
class ReduceOp(stock.ReduceOp):
    """xDSL's op takes one input only, and only of the output's element type."""

    input = var_operand_def(TensorType | MemRefType)  # pyright: ignore[reportAssignmentType]
    init = var_operand_def(TensorType | MemRefType)  # pyright: ignore[reportAssignmentType]

    irdl_options = (SameVariadicOperandSize(),)

    @property
    def inputs(self) -> Sequence[SSAValue]:
        return self.operands[: len(self.operands) // 2]

    @property
    def outputs(self) -> Sequence[SSAValue]:
        return self.operands[len(self.operands) // 2 :]

    def get_indexing_maps(self) -> Maps:
        loops, count = rank(self.operands[0]), len(self.operands) // 2
        output = _without(self.dimensions.get_values(), loops)
        return ArrayAttr([_without((), loops)] * count + [output] * count)

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        reduced, loops = self.dimensions.get_values(), rank(self.operands[0])
        return iterators("".join("R" if dim in reduced else "p" for dim in range(loops)))

    def verify_(self) -> None:
        expect(self, self.operands, "an input and an output")
        shaped = all(isinstance(kind, TensorType | MemRefType) for kind in self.operand_types)
        expect(self, shaped, "ranked tensors or memrefs")
        _verify_dimensions(self, self.dimensions.get_values(), rank(self.operands[0]))
        verify_structure(cast(LinalgStructuredOperation, self))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = _parse_payload(parser)
        inputs = syntax.parse_operands(parser, "ins")
        outputs = syntax.parse_operands(parser, "outs")
        if not inputs or len(inputs) != len(outputs):
            parser.raise_error("'linalg.reduce' expects as many outputs as inputs")
        operands = (*inputs, *outputs)
        dimensions = syntax.parse_dimensions(parser, "dimensions")
        attributes = parser.parse_optional_attr_dict()
        if payload is None:
            body = _parse_body(parser)
        else:
            body = _payload_body(payload, operands, range(-1, len(operands) - 1))
        return cls.create(
            operands=operands,
            result_types=syntax.tensor_types(outputs),
            properties={"dimensions": dimensions},
            attributes=attributes,
            regions=(body,),
        )

    def print(self, printer: Printer) -> None:
        _print_head(printer, self, "dimensions", self.dimensions.get_values())
        _print_body(printer, self.region)


# Users of the stock op expect single values here.
setattr(ReduceOp, "input", property(lambda op: next(iter(op.inputs), None)))  # noqa: B010
setattr(ReduceOp, "init", property(lambda op: next(iter(op.outputs), None)))  # noqa: B010

# xDSL lowers to loops only what derives from this class.
for _op_type in (BroadcastOp, ReduceOp):
    _op_type.__bases__ = (LinalgStructuredOperation,)
    setattr(_op_type, "res", property(lambda op: op.results))  # noqa: B010
    setattr(_op_type, "body", property(lambda op: op.regions[0]))  # noqa: B010
