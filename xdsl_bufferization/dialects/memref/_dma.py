"""Transfers that run beside the program."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import memref as stock
from xdsl.dialects.builtin import DenseArrayBase, IndexType, IntegerType, MemRefType
from xdsl.ir import SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.patching import amend
from xdsl_bufferization.dialects._checks import check_indices, require, value_shape
from xdsl_bufferization.dialects.memref._syntax import parse_indexed, print_indexed

_FIELDS = ("src", "src_indices", "dest", "dest_indices", "num_elements", "tag", "tag_indices")


def _operand_groups(op: stock.DmaStartOp) -> list[Sequence[SSAValue]]:
    """The operands of each field, then the strides. As in MLIR, the ranks say where each ends."""
    groups: list[Sequence[SSAValue]] = []
    rest = tuple(op.operands)
    for field in _FIELDS:
        count = 1
        if field.endswith("_indices"):
            if not isa(type := groups[-1][0].type, MemRefType):
                raise VerifyException("source, destination and tag must be ranked memrefs")
            count = type.get_num_dims()
        require(len(rest) >= count, f"too few operands for '{field}'")
        groups.append(rest[:count])
        rest = rest[count:]
    return [*groups, rest]


def _accessor(position: int) -> property:
    def get(op: stock.DmaStartOp) -> SSAValue | Sequence[SSAValue]:
        group = _operand_groups(op)[position]
        return group if _FIELDS[position].endswith("_indices") else group[0]

    return property(get)


@amend
class DmaStartOp(stock.DmaStartOp):
    @property
    def stride_operands(self) -> Sequence[SSAValue]:
        """The stride and the number of elements in each, or nothing."""
        return _operand_groups(self)[-1]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parse_indexed(parser)
        parser.parse_punctuation(",")
        destination = parse_indexed(parser)
        parser.parse_punctuation(",")
        count = parser.parse_operand(IndexType())
        parser.parse_punctuation(",")
        tag = parse_indexed(parser)
        strides: list[SSAValue] = []
        while parser.parse_optional_punctuation(","):
            strides.append(parser.parse_operand(IndexType()))
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
        buffers = parser.resolve_operands([source[0], destination[0], tag[0]], types, parser.pos)
        for buffer, (_, indices) in zip(buffers, (source, destination, tag), strict=True):
            check_indices(buffer, indices)
        operands = [buffers[0], *source[1], buffers[1], *destination[1], count, buffers[2], *tag[1]]
        return cls.create(operands=[*operands, *strides], attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_indexed(printer, self.src, self.src_indices)
        printer.print_string(",")
        print_indexed(printer, self.dest, self.dest_indices)
        printer.print_string(", ")
        printer.print_operand(self.num_elements)
        printer.print_string(",")
        print_indexed(printer, self.tag, self.tag_indices)
        for operand in self.stride_operands:
            printer.print_string(", ")
            printer.print_operand(operand)
        printer.print_op_attributes(self.attributes, reserved_attr_names=["operandSegmentSizes"])
        printer.print_string(" : ")
        printer.print_list((self.src.type, self.dest.type, self.tag.type), printer.print_attribute)


def _check_segment_sizes(op: stock.DmaStartOp) -> None:
    """An op that xDSL built says how many indices each buffer got. They must fit its rank."""
    if not isa(sizes := op.attributes.get("operandSegmentSizes"), DenseArrayBase[IntegerType]):
        return
    counts = sizes.get_values()
    for name, field in (("source", 0), ("dest", 2), ("tag", 5)):
        rank = len(value_shape(op.operands[sum(counts[:field])]))
        require(counts[field + 1] == rank, f"Expected {rank} {name} indices")


def _verify_dma_start(self: stock.DmaStartOp) -> None:
    _check_segment_sizes(self)
    _, source, _, destination, count, _, tag, strides = _operand_groups(self)
    require(len(strides) in (0, 2), "expected a stride and a count for each stride, or neither")
    for value in (*source, *destination, *count, *tag, *strides):
        require(value.type == IndexType(), "indices, counts and strides must be of type index")
    require(
        not (self.results or self.regions or self.properties),
        "expected no results, regions or properties",
    )


# The stock definition needs `operandSegmentSizes`, which MLIR's op does not have. It stays for
# those who build the op, but the accessors do not go by it.
stock.DmaStartOp.verify_ = _verify_dma_start
for _position, _field in enumerate(_FIELDS):
    setattr(stock.DmaStartOp, _field, _accessor(_position))


@amend
class DmaWaitOp(stock.DmaWaitOp):
    def verify_(self) -> None:
        check_indices(self.tag, self.tag_indices)
