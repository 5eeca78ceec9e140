"""Stock tensor ops that lack some of MLIR's syntax, or refuse what MLIR accepts."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects import tensor as stock
from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.dialects.utils.reshape_ops_utils import verify_reshape_like_types
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import operand_def, result_def
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.patching import amend, stock_syntax_wanted
from xdsl_bufferization.dialects._checks import (
    ANY_TENSOR,
    check_mixed_list,
    check_reshape,
    element_count,
    require,
    shape_of,
    shapes_agree,
)
from xdsl_bufferization.dialects._slices import Mixed, slice_fields
from xdsl_bufferization.dialects._syntax import StockAttrDict, reassociation_attr


@amend
class EmptyOp(stock.EmptyOp):
    """The stock syntax has no attributes."""

    assembly_format = "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)"


@amend
class ExtractSliceOp(stock.ExtractSliceOp):
    @classmethod
    def from_mixed(
        cls,
        source: SSAValue | Operation,
        offsets: Mixed,
        sizes: Mixed,
        strides: Mixed | None = None,
        result_type: Attribute | None = None,
    ) -> Self:
        """Takes values and integers. Give `result_type` to drop sizes of 1."""
        whole, fields = SSAValue.get(source, type=TensorType), slice_fields(offsets, sizes, strides)
        result = result_type or TensorType(
            whole.type.element_type, fields.sizes, whole.type.encoding
        )
        return cls.build(
            operands=[whole, *fields.operands], properties=fields.properties, result_types=[result]
        )


@amend
class InsertSliceOp(stock.InsertSliceOp):
    @classmethod
    def from_mixed(
        cls,
        source: SSAValue | Operation,
        dest: SSAValue | Operation,
        offsets: Mixed,
        sizes: Mixed,
        strides: Mixed | None = None,
    ) -> Self:
        """Takes values and integers."""
        fields = slice_fields(offsets, sizes, strides)
        return cls.build(
            operands=[source, dest, *fields.operands],
            properties=fields.properties,
            result_types=[SSAValue.get(dest).type],
        )


@amend
class CollapseShapeOp(stock.CollapseShapeOp):
    @classmethod
    def get(cls, src: SSAValue, groups: Sequence[Sequence[int]], result_type: Attribute) -> Self:
        properties = {"reassociation": reassociation_attr(groups)}
        return cls(operands=[src], result_types=[result_type], properties=properties)


@amend
class ExpandShapeOp(stock.ExpandShapeOp):
    def verify_(self) -> None:
        source, result = self.src.type, self.result.type
        assert isa(source, TensorType)
        rank = result.get_num_dims()
        check_mixed_list(self.static_output_shape, self.dynamic_output_shape, "output sizes", rank)
        if source.get_num_dims() or self.reassociation:
            verify_reshape_like_types(source, result, self.reassociation)
        else:
            ones = shapes_agree(result.get_shape(), [1] * rank)
            require(ones, "a tensor of rank 0 expands only to sizes of 1")


@amend
class ReshapeOp(stock.ReshapeOp):
    source = operand_def(ANY_TENSOR)
    result = result_def(ANY_TENSOR)

    assembly_format = (
        "custom<StockAttrDict>() $source `(` $shape `)` attr-dict `:` "
        "functional-type(operands, results)"
    )
    custom_directives = (StockAttrDict,)
    if stock_syntax_wanted():
        print = stock.ReshapeOp.print

    def verify_(self) -> None:
        check_reshape(self.source.type, self.shape.type, self.result.type)
        before, after = element_count(self.source.type), element_count(self.result.type)
        require(
            before is None or after is None or before == after,
            "source and result must have the same number of elements",
        )


@amend
class YieldOp(stock.YieldOp):
    assembly_format = "custom<StockAttrDict>() $arguments attr-dict (`:` type($arguments)^)?"
    custom_directives = (StockAttrDict,)
    if stock_syntax_wanted():
        print = stock.YieldOp.print


@amend
class PadOp(stock.PadOp):
    def verify_(self) -> None:
        """Unlike in stock xDSL, a size of the result may be static where its padding is not."""
        shape, padded = shape_of(self.source.type) or (), self.result.type.get_shape()
        check_mixed_list(self.static_low, self.low, "low pad sizes", len(shape))
        check_mixed_list(self.static_high, self.high, "high pad sizes", len(shape))
        require(len(padded) == len(shape), "source and result must have the same rank")
        low, high = self.static_low.get_values(), self.static_high.get_values()
        for size, *parts in zip(padded, low, shape, high, strict=True):
            require(
                size != DYNAMIC_INDEX or DYNAMIC_INDEX in parts,
                "a size of the result must be static where the source's and its padding are",
            )
        require(
            len(self.region.block.args) == len(shape),
            "the region must take an index for each dimension",
        )
