"""The memref ops that xDSL lacks, but for the atomic ones."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I32,
    I64,
    AffineMapAttr,
    BoolAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    SignlessIntegerConstraint,
    StridedLayoutAttr,
    i32,
    i64,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    base,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    MemoryAllocEffect,
    MemoryFreeEffect,
    MemoryReadEffect,
    MemoryWriteEffect,
    Pure,
)
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.memref_types import has_identity_layout, memory_space_of
from xdsl_bufferization.dialects._checks import (
    ANY_MEMREF,
    check_alignment,
    check_indices,
    check_reshape,
    check_same_elements,
    require,
)
from xdsl_bufferization.dialects._syntax import parse_names
from xdsl_bufferization.dialects.layouts import strided_layout
from xdsl_bufferization.dialects.memref._syntax import parse_indexed, print_indexed


@irdl_op_definition
class ReallocOp(IRDLOperation):
    """Gives a buffer of rank one a new size. It keeps the contents, and ends the old buffer."""

    name = "memref.realloc"

    source = operand_def(MemRefType)
    dynamic_result_size = opt_operand_def(IndexType)
    alignment = opt_prop_def(IntegerAttr[I64])
    result = result_def(MemRefType)

    traits = traits_def(MemoryReadEffect(), MemoryFreeEffect(), MemoryAllocEffect())

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = (
        "$source (`(` $dynamic_result_size^ `)`)? attr-dict `:` type($source) `to` type($result)"
    )

    def __init__(
        self,
        source: SSAValue | Operation,
        result_type: Attribute,
        dynamic_result_size: SSAValue | Operation | None = None,
        alignment: int | None = None,
    ):
        super().__init__(
            operands=[source, dynamic_result_size],
            result_types=[result_type],
            properties={"alignment": None if alignment is None else IntegerAttr(alignment, i64)},
        )

    def verify_(self) -> None:
        source, result = self.source.type, self.result.type
        assert isa(source, MemRefType)
        for type in (source, result):
            require(type.get_num_dims() == 1, "source and result must have rank one")
            require(has_identity_layout(type), "source and result must have the identity layout")
        check_same_elements(source, result)
        _check_same_memory_space(source, result)
        require(
            (self.dynamic_result_size is not None) == (DYNAMIC_INDEX in result.get_shape()),
            "expected a size operand exactly where the size of the result is dynamic",
        )
        check_alignment(self.alignment)


def _check_same_memory_space(source: MemRefType, result: MemRefType) -> None:
    require(
        memory_space_of(source) == memory_space_of(result),
        "source and result must be in the same memory space",
    )


@irdl_op_definition
class ReshapeOp(IRDLOperation):
    """A view of `source` whose sizes are the elements of `shape`."""

    name = "memref.reshape"

    source = operand_def(ANY_MEMREF)
    shape = operand_def(MemRefType.constr(SignlessIntegerConstraint | base(IndexType)))
    result = result_def(ANY_MEMREF)

    traits = traits_def(MemoryReadEffect())

    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def __init__(
        self, source: SSAValue | Operation, shape: SSAValue | Operation, result_type: Attribute
    ):
        super().__init__(operands=[source, shape], result_types=[result_type])

    def verify_(self) -> None:
        check_reshape(self.source.type, self.shape.type, self.result.type)
        for type in (self.source.type, self.result.type):
            require(
                not isa(type, MemRefType) or has_identity_layout(type),
                "source and result must have the identity layout",
            )


@irdl_op_definition
class TransposeOp(IRDLOperation):
    """A view of `source` with its dimensions in another order."""

    name = "memref.transpose"

    source = operand_def(MemRefType)
    permutation = prop_def(AffineMapAttr)
    result = result_def(MemRefType)

    traits = traits_def(Pure())

    def __init__(
        self,
        source: SSAValue | Operation,
        permutation: AffineMap,
        result_type: Attribute | None = None,
    ):
        if result_type is None:
            result_type = _transposed(SSAValue.get(source, type=MemRefType).type, permutation)
        super().__init__(
            operands=[source],
            result_types=[result_type],
            properties={"permutation": AffineMapAttr(permutation)},
        )

    def verify_(self) -> None:
        source, result, permutation = self.source.type, self.result.type, self.permutation.data
        assert isa(source, MemRefType)
        rank = source.get_num_dims()
        require(
            permutation.num_dims == len(permutation.results) == rank
            and sorted(_positions(permutation)) == list(range(rank)),
            "expected a permutation of the dimensions of the source",
        )
        check_same_elements(source, result)
        _check_same_memory_space(source, result)
        expected = _transposed(source, permutation)
        matches = result.get_shape() == expected.get_shape()
        if matches and strided_layout(source) and (layout := strided_layout(result)):
            matches = layout == strided_layout(expected)
        require(matches, f"expected the result type {expected}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        permutation = parser.parse_affine_map()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        source = parser.resolve_operand(name, parser.parse_type())
        parser.parse_keyword("to")
        op = cls(source, permutation, parser.parse_type())
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.source)
        printer.print_string(f" {self.permutation.data}")
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list((self.source.type, self.result.type), printer.print_attribute, " to ")


def _positions(permutation: AffineMap) -> list[int]:
    return [dim.position for dim in permutation.results if isinstance(dim, AffineDimExpr)]


def _transposed(source: MemRefType, permutation: AffineMap) -> MemRefType:
    order, shape = _positions(permutation), source.get_shape()
    strides, offset = strided_layout(source) or ((None,) * len(order), None)
    layout = StridedLayoutAttr([strides[dim] for dim in order], offset)
    sizes = [shape[dim] for dim in order]
    return MemRefType(source.element_type, sizes, layout, source.memory_space)


@irdl_op_definition
class PrefetchOp(IRDLOperation):
    """A hint that an element will soon be used. The locality goes from 0 (none) to 3."""

    name = "memref.prefetch"

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    is_write = prop_def(BoolAttr, prop_name="isWrite")
    locality_hint = prop_def(IntegerAttr[I32], prop_name="localityHint")
    is_data_cache = prop_def(BoolAttr, prop_name="isDataCache")

    traits = traits_def(MemoryWriteEffect())

    def __init__(
        self,
        memref: SSAValue | Operation,
        indices: Sequence[SSAValue | Operation],
        is_write: bool = False,
        locality_hint: int = 3,
        is_data_cache: bool = True,
    ):
        super().__init__(
            operands=[memref, indices],
            properties={
                "isWrite": BoolAttr.from_bool(is_write),
                "localityHint": IntegerAttr(locality_hint, i32),
                "isDataCache": BoolAttr.from_bool(is_data_cache),
            },
        )

    def verify_(self) -> None:
        check_indices(self.memref, self.indices)
        require(0 <= self.locality_hint.value.data <= 3, "the locality must be 0, 1, 2 or 3")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name, indices = parse_indexed(parser)
        is_write = _parse_choice(parser, "write", "read")
        parser.parse_punctuation(",")
        parser.parse_keyword("locality")
        with parser.in_angle_brackets():
            locality = parser.parse_integer()
        is_data_cache = _parse_choice(parser, "data", "instr")
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        memref = parser.resolve_operand(name, parser.parse_type())
        op = cls(memref, indices, is_write, locality, is_data_cache)
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        print_indexed(printer, self.memref, self.indices)
        access = "write" if self.is_write.value.data else "read"
        cache = "data" if self.is_data_cache.value.data else "instr"
        printer.print_string(f", {access}, locality<{self.locality_hint.value.data}>, {cache}")
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.memref.type)


def _parse_choice(parser: Parser, yes: str, no: str) -> bool:
    parser.parse_punctuation(",")
    if parser.parse_optional_keyword(yes):
        return True
    parser.parse_keyword(no, f" or '{yes}'")
    return False


@irdl_op_definition
class DistinctObjectsOp(IRDLOperation):
    """Gives back its operands, with the promise that no two of them overlap."""

    name = "memref.distinct_objects"

    memrefs = var_operand_def(MemRefType)
    distinct = var_result_def(MemRefType)

    traits = traits_def(Pure())

    def __init__(self, memrefs: Sequence[SSAValue]):
        super().__init__(operands=[memrefs], result_types=[[memref.type for memref in memrefs]])

    def verify_(self) -> None:
        require(self.operands, "expected at least one operand")
        require(self.operand_types == self.result_types, "results must have the operands' types")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        names = parse_names(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(Parser.Delimiter.NONE, parser.parse_type)
        op = cls(parser.resolve_operands(names, types, parser.pos))
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_list(self.operands, printer.print_operand)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_list(self.operand_types, printer.print_attribute)
