"""The ops. This is plain xDSL, and knows nothing of bufferization."""

from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    opt_prop_def,
    opt_result_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator

_CALL_SYNTAX = "`(` operands `)` attr-dict `:` functional-type(operands, results)"
_TRANSFER_SYNTAX = "$source `to` $target attr-dict `:` type($source) `to` type($target)"


@irdl_op_definition
class AddOp(IRDLOperation):
    """`out = lhs + rhs`. On tensors it returns the new `out`, on buffers nothing."""

    name = "npu.add"
    lhs = operand_def()
    rhs = operand_def()
    out = operand_def()
    result = opt_result_def()
    assembly_format = _CALL_SYNTAX


@irdl_op_definition
class WindowOp(IRDLOperation):
    """The elements of a vector from `start` on, as many as the result's type has."""

    name = "npu.window"
    source = operand_def()
    start = operand_def(IndexType)
    result = result_def()
    assembly_format = _CALL_SYNTAX


@irdl_op_definition
class FlipOp(IRDLOperation):
    """A new tensor with the elements in reverse order."""

    name = "npu.flip"
    source = operand_def()
    result = result_def()
    assembly_format = _CALL_SYNTAX


@irdl_op_definition
class FlipIntoOp(IRDLOperation):
    """`npu.flip` from one buffer into another."""

    name = "npu.flip_into"
    source = operand_def()
    target = operand_def()
    assembly_format = _TRANSFER_SYNTAX


@irdl_op_definition
class RepeatOp(IRDLOperation):
    """A hardware loop. It runs its body `count` times, each time on what the last run yielded."""

    name = "npu.repeat"
    count = operand_def(IndexType)
    initial = var_operand_def()
    final = var_result_def()
    body = region_def("single_block")
    assembly_format = _CALL_SYNTAX + " $body"


@irdl_op_definition
class YieldOp(IRDLOperation):
    name = "npu.yield"
    values = var_operand_def()
    traits = traits_def(IsTerminator())
    assembly_format = "attr-dict ($values^ `:` type($values))?"


@irdl_op_definition
class AllocOp(IRDLOperation):
    """Takes memory from the scratchpad."""

    name = "npu.alloc"
    sizes = var_operand_def(IndexType)
    buffer = result_def()
    alignment = opt_prop_def(IntegerAttr)
    assembly_format = "`(` $sizes `)` (`align` $alignment^)? attr-dict `:` type($buffer)"


@irdl_op_definition
class DmaOp(IRDLOperation):
    """Copies a buffer, and waits until that is done."""

    name = "npu.dma"
    source = operand_def()
    target = operand_def()
    assembly_format = _TRANSFER_SYNTAX


@irdl_op_definition
class FreeOp(IRDLOperation):
    name = "npu.free"
    buffer = operand_def()
    assembly_format = "$buffer attr-dict `:` type($buffer)"


NPU = Dialect(
    "npu", [AddOp, WindowOp, FlipOp, FlipIntoOp, RepeatOp, YieldOp, AllocOp, DmaOp, FreeOp]
)
