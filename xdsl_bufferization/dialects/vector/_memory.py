"""The ops that move vectors from and to memrefs and tensors."""

from abc import ABC
from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects import vector as stock
from xdsl.dialects.builtin import (
    I1,
    I64,
    AffineMapAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    IRDLOperation,
    ParsePropInAttrDict,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa
from xdsl.utils.type import get_element_type_or_self

from xdsl_bufferization.compat.patching import amend, replace
from xdsl_bufferization.dialects._checks import expect, value_shape
from xdsl_bufferization.dialects._syntax import parse_names, take_properties

_Alignment = IntegerAttr[I64]
_mask_type = stock.VectorTransferOperation.infer_transfer_op_mask_type


@replace(stock.VectorTransferOperation, "infer_transfer_op_mask_type")
@staticmethod
def _checked_mask_type(vec_type: VectorType, perm_map: AffineMap) -> VectorType[I1]:
    """xDSL only asserts that the map fits."""
    try:
        return _mask_type(vec_type, perm_map)
    except (AssertionError, IndexError):
        raise VerifyException("expected a permutation_map that fits the vector") from None


def _parse_transfer(op_type: Any, parser: Parser, vector: UnresolvedOperand | None) -> Any:
    """What follows the stored vector. xDSL's own parser drops the attributes it does not know."""
    source = parser.parse_unresolved_operand()
    indices = parser.parse_comma_separated_list(
        parser.Delimiter.SQUARE, lambda: parser.parse_operand(IndexType())
    )
    position = parser.pos
    extras = parse_names(parser) if parser.parse_optional_punctuation(",") else []
    if vector is None and not extras:
        parser.raise_error("expected a padding value")
    padding = extras.pop(0) if vector is None else None
    attributes = parser.parse_optional_attr_dict()
    given = take_properties(op_type, attributes)
    parser.parse_punctuation(":")
    types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
    shaped, lanes = (types[0], types[-1]) if vector is None else (types[-1], types[0])
    if len(types) != 2 or not isa(shaped, MemRefType | TensorType) or not isa(lanes, VectorType):
        parser.raise_error("expected a vector type and a memref or ranked tensor type", position)
    if len(extras) > 1 or not isinstance(given.get("permutation_map"), AffineMapAttr | None):
        parser.raise_error("expected at most one mask, and a map as permutation_map", position)
    try:
        mask, permutation, in_bounds = op_type.resolve_attrs(
            parser, given, shaped, lanes, position, position, next(iter(extras), None), position
        )
    except (AssertionError, ValueError, VerifyException):
        parser.raise_error("expected a permutation_map that fits the types", position)
    base = parser.resolve_operand(source, shaped)
    if padding is not None:
        operands = (base, indices, parser.resolve_operand(padding, shaped.element_type), mask)
        result: Attribute | None = lanes
    else:
        assert vector is not None
        operands = (parser.resolve_operand(vector, lanes), base, indices, mask)
        result = shaped if isinstance(shaped, TensorType) else None
    return op_type.build(
        operands=operands,
        result_types=(result,),
        properties={"in_bounds": in_bounds, "permutation_map": permutation},
        attributes=attributes,
    )


@amend
class TransferReadOp(stock.TransferReadOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        return _parse_transfer(cls, parser, None)


@amend
class TransferWriteOp(stock.TransferWriteOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        vector = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        return _parse_transfer(cls, parser, vector)


def _verify_access(
    op: IRDLOperation, base: SSAValue, indices: Sequence[SSAValue], *vectors: SSAValue
) -> None:
    """`vectors` are the data, and then all that must have its shape."""
    expect(op, len(indices) == len(value_shape(base)), "an index for each dimension")
    element, data = get_element_type_or_self(base.type), vectors[0].type
    expect(op, element in (data, get_element_type_or_self(data)), "the element type of its base")
    expect(op, len(set(map(value_shape, vectors))) == 1, "vectors of one shape")


@amend
class LoadOp(stock.LoadOp):
    alignment = opt_prop_def(_Alignment)

    assembly_format = stock.LoadOp.assembly_format

    def verify_(self) -> None:
        _verify_access(self, self.base, self.indices, self.result)


@amend
class StoreOp(stock.StoreOp):
    alignment = opt_prop_def(_Alignment)

    assembly_format = stock.StoreOp.assembly_format

    def verify_(self) -> None:
        _verify_access(self, self.base, self.indices, self.vector)


@amend
class MaskedLoadOp(stock.MaskedLoadOp):
    mask = operand_def(VectorType[I1])
    result = result_def(VectorType)
    alignment = opt_prop_def(_Alignment)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = stock.MaskedLoadOp.assembly_format


@amend
class MaskedStoreOp(stock.MaskedStoreOp):
    mask = operand_def(VectorType[I1])
    value_to_store = operand_def(VectorType)
    alignment = opt_prop_def(_Alignment)

    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = stock.MaskedStoreOp.assembly_format


class _AlignedOp(IRDLOperation, ABC):
    alignment = opt_prop_def(_Alignment)

    irdl_options = (ParsePropInAttrDict(),)


@irdl_op_definition
class GatherOp(_AlignedOp):
    """Reads for each true lane the element that lies `indices[lane]` after `base[offsets]`."""

    name = "vector.gather"

    base = operand_def(MemRefType | TensorType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType[IntegerType | IndexType])
    mask = operand_def(VectorType[I1])
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)

    assembly_format = (
        "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict `:` "
        "type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )

    def __init__(
        self,
        base: SSAValue,
        offsets: Sequence[SSAValue],
        indices: SSAValue,
        mask: SSAValue,
        pass_thru: SSAValue,
    ):
        super().__init__(
            operands=(base, offsets, indices, mask, pass_thru), result_types=(pass_thru.type,)
        )

    def verify_(self) -> None:
        _verify_access(self, self.base, self.offsets, self.result, self.indices, self.mask)
        expect(self, self.pass_thru.type == self.result.type, "a pass_thru of its result type")


@irdl_op_definition
class ScatterOp(_AlignedOp):
    """Writes each true lane to the element that lies `indices[lane]` after `base[offsets]`."""

    name = "vector.scatter"

    base = operand_def(MemRefType | TensorType)
    offsets = var_operand_def(IndexType)
    indices = operand_def(VectorType[IntegerType | IndexType])
    mask = operand_def(VectorType[I1])
    value_to_store = operand_def(VectorType)
    result = opt_result_def(TensorType)

    assembly_format = (
        "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $value_to_store attr-dict `:` "
        "type($base) `,` type($indices) `,` type($mask) `,` type($value_to_store) "
        "(`->` type($result)^)?"
    )

    def __init__(
        self,
        base: SSAValue,
        offsets: Sequence[SSAValue],
        indices: SSAValue,
        mask: SSAValue,
        value: SSAValue,
    ):
        result: Attribute | None = base.type if isa(base.type, TensorType) else None
        super().__init__(operands=(base, offsets, indices, mask, value), result_types=(result,))

    def verify_(self) -> None:
        _verify_access(self, self.base, self.offsets, self.value_to_store, self.indices, self.mask)
        results = (self.base.type,) if isa(self.base.type, TensorType) else ()
        expect(self, self.result_types == results, "a result of its base's type for a tensor only")


@irdl_op_definition
class ExpandLoadOp(_AlignedOp):
    """Reads consecutive elements into the true lanes."""

    name = "vector.expandload"

    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType[I1])
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)

    assembly_format = stock.MaskedLoadOp.assembly_format

    def __init__(
        self, base: SSAValue, indices: Sequence[SSAValue], mask: SSAValue, pass_thru: SSAValue
    ):
        super().__init__(operands=(base, indices, mask, pass_thru), result_types=(pass_thru.type,))

    def verify_(self) -> None:
        _verify_access(self, self.base, self.indices, self.result, self.mask)
        expect(self, self.pass_thru.type == self.result.type, "a pass_thru of its result type")


@irdl_op_definition
class CompressStoreOp(_AlignedOp):
    """Writes the true lanes to consecutive elements."""

    name = "vector.compressstore"

    base = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    mask = operand_def(VectorType[I1])
    value_to_store = operand_def(VectorType)

    assembly_format = stock.MaskedStoreOp.assembly_format

    def __init__(
        self, base: SSAValue, indices: Sequence[SSAValue], mask: SSAValue, value: SSAValue
    ):
        super().__init__(operands=(base, indices, mask, value))

    def verify_(self) -> None:
        _verify_access(self, self.base, self.indices, self.value_to_store, self.mask)
