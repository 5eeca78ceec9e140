"""Slices and reshapes, which tensors and buffers share."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import DYNAMIC_INDEX, TensorType
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects import memref, tensor
from xdsl_bufferization.dialects._checks import (
    check_mixed_list,
    check_same_elements,
    check_slice,
    require,
    shapes_agree,
    value_shape,
)
from xdsl_bufferization.dialects.layouts import groups_of
from xdsl_bufferization.dialects.validation._table import rule

Reshape = (
    tensor.CollapseShapeOp | tensor.ExpandShapeOp | memref.CollapseShapeOp | memref.ExpandShapeOp
)


@rule(tensor.ExtractSliceOp, memref.SubviewOp)
def _extracted_slice(op: tensor.ExtractSliceOp | memref.SubviewOp) -> None:
    check_slice(op, whole=op.source, part=op.result)


@rule(tensor.InsertSliceOp)
def _inserted_slice(op: tensor.InsertSliceOp) -> None:
    check_slice(op, whole=op.dest, part=op.source)


@rule(tensor.CollapseShapeOp, memref.CollapseShapeOp)
def _collapse(op: tensor.CollapseShapeOp | memref.CollapseShapeOp) -> None:
    _check_groups(groups_of(op), collapsed=op.result, expanded=op.src)


@rule(tensor.ExpandShapeOp, memref.ExpandShapeOp)
def _expand(op: tensor.ExpandShapeOp | memref.ExpandShapeOp) -> None:
    _check_groups(groups_of(op), collapsed=op.src, expanded=op.result)
    shape = value_shape(op.result)
    check_mixed_list(op.static_output_shape, op.operands[1:], "output sizes", len(shape))
    given = op.static_output_shape.get_values()
    require(shapes_agree(shape, given), "output_shape must have the sizes of the result")
    if isinstance(op, memref.ExpandShapeOp):
        require(
            all(size in (DYNAMIC_INDEX, entry) for size, entry in zip(shape, given, strict=True)),
            "a static size of the result must be static in output_shape too",
        )


def _check_groups(groups: Sequence[Sequence[int]], collapsed: SSAValue, expanded: SSAValue) -> None:
    check_same_elements(collapsed.type, expanded.type)
    few, many = value_shape(collapsed), value_shape(expanded)
    if len(groups) != len(few):
        raise VerifyException(f"expected a group for each dimension of {collapsed.type}")
    if not groups:
        ones = (1, DYNAMIC_INDEX) if isa(expanded.type, TensorType) else (1,)
        require(all(size in ones for size in many), "rank 0 goes only with sizes of 1")
        return
    if not all(groups) or [dim for group in groups for dim in group] != list(range(len(many))):
        raise VerifyException(f"the groups must list the dimensions of {expanded.type} in order")
    for dim, group in enumerate(groups):
        sizes = [many[member] for member in group]
        if few[dim] != (DYNAMIC_INDEX if DYNAMIC_INDEX in sizes else prod(sizes)):
            raise VerifyException(
                f"size {dim} of {collapsed.type} is not the product of its group in {expanded.type}"
            )
