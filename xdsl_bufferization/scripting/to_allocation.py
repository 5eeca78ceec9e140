"""`transform.structured.bufferize_to_allocation`: gives one op's result a buffer of its own.

%r = linalg.fill ins(%x) outs(%t)        %m = memref.alloc()
                                    =>   linalg.fill ins(%x) outs(%m)
                                         %r = bufferization.to_tensor %m restrict writable
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import NoneAttr, TensorType, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from xdsl_bufferization.dialects import bufferization, memref, vector
from xdsl_bufferization.dialects.transform import BufferizeToAllocationOp
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import DestinationModel, NewTensorModel
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType, is_tensor
from xdsl_bufferization.ir.errors import BufferizationError, describe
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.scripting.linalg_copies import with_linalg_copies


class _OnStack(Allocator):
    def allocate(self, buffer_type: Attribute, sizes: Sequence[SSAValue]) -> Operation:
        return memref.AllocaOp.build(operands=[sizes, []], result_types=[buffer_type])


def _allocator_for(request: BufferizeToAllocationOp) -> Allocator:
    kind = Allocator if request.alloc_op.data == "memref.alloc" else _OnStack
    allocator = kind(alignment=None, memory_space=request.memory_space or NoneAttr())
    return with_linalg_copies(allocator) if request.memcpy_op.data == "linalg.copy" else allocator


def bufferize_to_allocation(
    request: BufferizeToAllocationOp, target: Operation
) -> tuple[SSAValue, list[Operation]]:
    """Returns the new buffer, and all the new ops."""
    new_ops: list[Operation] = []
    walk = PatternRewriter(target)
    walk.operation_insertion_handler.append(new_ops.append)
    rewriter = IRRewriter(walk)
    builder = rewriter.builder(target, _allocator_for(request))
    block = block_of(target)
    # A mask can hold only the op that it masks, so that op stays on tensors.
    op = target.regions[0].block.first_op if type(target) is vector.MaskOp else target
    model = model_of(op) if op is not None and _has_one_ranked_tensor(op) else None
    if op is not None and isinstance(model, DestinationModel):
        only_destination = request.bufferize_destination_only is not None or op is not target
        buffer = _into_new_destination(op, model, builder, rewriter, only_destination)
    elif isinstance(model, NewTensorModel):
        buffer = _into_new_buffer(target, model, builder, rewriter)
    else:
        raise BufferizationError.at(
            request,
            f"cannot give {describe(target)} an allocation. It takes an op whose one result is a "
            "ranked tensor that is new, or is an updated operand.",
        )
    if request.emit_dealloc is not None and request.alloc_op.data == "memref.alloc":
        rewriter.builder(cast(Operation, block.last_op)).insert(builder.allocator.free(buffer))
    return buffer, new_ops


def _has_one_ranked_tensor(op: Operation) -> bool:
    return len(op.results) == 1 and type(op.results[0].type) is TensorType


def _into_new_buffer(
    op: Operation, model: NewTensorModel, builder: BufferBuilder, rewriter: IRRewriter
) -> SSAValue:
    operands = [_as_buffer(value, builder) for value in operands_of(op)]
    buffer = _allocate(op.results[0], model.sizes(op, operands, builder), builder)
    model.write(op, operands, buffer, builder)
    rewriter.replace(op, [_as_tensor(buffer, op.results[0].type, builder)])
    return buffer


def _into_new_destination(
    op: Operation,
    model: DestinationModel,
    builder: BufferBuilder,
    rewriter: IRRewriter,
    only_destination: bool,
) -> SSAValue:
    (index,) = (i for i in model.destinations(op) if is_tensor(operands_of(op)[i]))
    destination = operands_of(op)[index]
    old = _as_buffer(destination, builder)
    buffer = _allocate(destination, builder.sizes(old), builder)
    if not model.overwrites(op, index) or model.part(op, index) is not None:
        builder.copy(old, buffer)
    if only_destination:
        rewriter.set_operand(op, index, _as_tensor(buffer, destination.type, builder))
    else:
        dense = model.dense_operands(op)
        operands = [
            buffer if i == index else _as_buffer(value, builder, i in dense)
            for i, value in enumerate(operands_of(op))
        ]
        (result,) = model.bufferize(op, operands, builder)
        rewriter.replace(op, [_as_tensor(result, destination.type, builder)])
    if old.first_use is None:
        rewriter.erase(cast(Operation, old.owner))
    return buffer


def _allocate(tensor: SSAValue, sizes: Sequence[Index], builder: BufferBuilder) -> SSAValue:
    type_ = BufferType.of(tensor.type)._replace(space=builder.allocator.memory_space)
    return builder.allocate(type_, sizes)


def _as_buffer(value: SSAValue, builder: BufferBuilder, dense: bool = False) -> SSAValue:
    if not is_tensor(value):
        return value
    type_ = BufferType.of(value.type)
    op = bufferization.ToBufferOp.create(
        operands=[value],
        result_types=[(type_ if dense else type_.with_any_layout()).memref()],
        properties={"read_only": UnitAttr()},
    )
    return builder.insert(op).results[0]


def _as_tensor(buffer: SSAValue, type_: Attribute, builder: BufferBuilder) -> SSAValue:
    promises: dict[str, Attribute] = {"restrict": UnitAttr(), "writable": UnitAttr()}
    op = bufferization.ToTensorOp.create(
        operands=[buffer], result_types=[type_], properties=promises
    )
    return builder.insert(op).results[0]
