"""Tensors that stand for memory which someone else can see.

A tensor is a value, with one exception: `materialize_in_destination` must write to the memory
behind its destination. Here the caller finds the splat in `%m`:

    %d = bufferization.to_tensor %m restrict writable
    bufferization.materialize_in_destination %splat in %d
"""

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.checker.buffers import MemRef
from xdsl_bufferization.checker.layouts import TENSOR_TYPES
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.values import Data


class TensorOfBuffer(Data):
    """The result of a `to_tensor`. A caller that gets it can still reach `buffer`, and free it."""

    __slots__ = ("buffer",)

    def __init__(self, data: Data, buffer: MemRef) -> None:
        super().__init__(data.values, data.taint)
        self.buffer = buffer


class BackedTensor(TensorOfBuffer):
    """The tensor of a writable `to_tensor`, an argument that is given up, or a slice of one."""

    __slots__ = ("sole_name",)

    def __init__(self, data: Data, buffer: MemRef, name: SSAValue | None) -> None:
        super().__init__(data, buffer)
        self.sole_name = name if name is not None and name.has_one_use() else None
        """Set where just one op uses the tensor, so that no other op may work in `buffer`."""

    def part(self, op: Operation, data: Data, view: MemRef) -> "BackedTensor":
        """The result of `op`, which takes a part of this tensor as its first operand."""
        return BackedTensor(data, view, op.results[0] if self.sole_name is op.operands[0] else None)


def materialized_values(module: Operation) -> set[SSAValue]:
    """The values that may become the destination of a materialization, in whole or in part."""
    calls: dict[str, list[Operation]] = {}
    pending: list[SSAValue] = []
    for op in module.walk():
        if op.name == "bufferization.materialize_in_destination":
            pending.append(op.operands[1])
        elif op.name == "func.call":
            calls.setdefault(attribute(op, "callee").string_value(), []).append(op)
    found: set[SSAValue] = set()
    while pending:
        if (value := pending.pop()) not in found and type(value.type) in TENSOR_TYPES:
            found.add(value)
            pending += _sources(value, calls)
    return found


def _sources(value: SSAValue, calls: dict[str, list[Operation]]) -> list[SSAValue]:
    """The values whose memory `value` may have. Too many only make the checker more lenient."""
    if isinstance(value, OpResult):
        op = value.op
        if op.name in ("tensor.insert_slice", "bufferization.materialize_in_destination"):
            return [op.operands[1]]
        if op.name.startswith("linalg.") and hasattr(op, "outputs"):
            return [op.operands[len(op.operands) - len(op.results) + value.index]]
        return [*op.operands, *_yielded(op)]
    assert isinstance(value, BlockArgument)
    block, op = value.block, value.block.parent_op()
    assert op is not None
    if block.prev_block is not None:
        return [operand for use in block.uses for operand in use.operation.operands]
    if op.name == "func.func":
        return [
            call.operands[value.index] for call in calls.get(attribute(op, "sym_name").data, ())
        ]
    return [*op.operands, *_yielded(op)]


def _yielded(op: Operation) -> list[SSAValue]:
    ends = [block.last_op for region in op.regions for block in region.blocks]
    return [operand for end in ends if end is not None for operand in end.operands]
