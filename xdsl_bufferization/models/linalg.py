"""linalg, and the scatter of tm_tensor.

What a structured op reads and writes follows from its body and maps, not its name.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap

from xdsl_bufferization.dialects import linalg, tm_tensor
from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS
from xdsl_bufferization.interfaces.data import Access, DestinationModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.types import BufferType, is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of


def _is_permutation(map_: AffineMap) -> bool:
    loops = {result.position for result in map_.results if type(result) is AffineDimExpr}
    return len(loops) == len(map_.results) == map_.num_dims


def _maps(op: Operation) -> Sequence[AffineMapAttr]:
    return cast(linalg.GenericOp, op).get_indexing_maps().data


class StructuredModel(DestinationModel):
    def destinations(self, op: Operation) -> Sequence[int]:
        # The outputs are the last operands, and the body yields one element for each.
        count, end = len(operands_of(op)), cast(Operation, op.regions[0].block.last_op)
        return range(count - len(operands_of(end)), count)

    def overwrites(self, op: Operation, destination: int) -> bool:
        # With a loop that the output does not follow, there may be no iteration at all.
        unread = op.regions[0].block.args[destination].first_use is None
        return unread and _is_permutation(_maps(op)[destination].data)

    def accesses(self, op: Operation) -> Sequence[Access]:
        arguments = op.regions[0].block.args
        accesses = [Access.NONE if a.first_use is None else Access.READ for a in arguments]
        for index in self.destinations(op):
            accesses[index] = Access.OVERWRITE if self.overwrites(op, index) else Access.UPDATE
        return accesses

    def is_elementwise(self, op: Operation, source: int, destination: int) -> bool:
        maps, operands = _maps(op), operands_of(op)
        read, written = maps[source].data, maps[destination].data
        if len(read.results) != len(written.results) or not _is_permutation(written):
            return False
        shape = BufferType.of(operands[destination].type).shape
        return all(
            a == b or (size == 1 and a == AffineConstantExpr(0))
            for a, b, size in zip(read.results, written.results, shape, strict=True)
        )

    def is_copy(self, op: Operation) -> bool:
        operands = operands_of(op)
        return op.name == "linalg.copy" and operands[0].type == operands[1].type

    def fill_value(self, op: Operation) -> SSAValue | None:
        body = op.regions[0].block
        end = body.first_op
        if end is None or end is not body.last_op or len(operands_of(end)) != 1:
            return None
        value, operands = operands_of(end)[0], operands_of(op)
        if isinstance(value, BlockArgument) and value.block is body:
            value = operands[value.index]
        if is_tensor(value) or is_buffer(value) or not self.overwrites(op, len(operands) - 1):
            return None
        return value


class SoftmaxModel(DestinationModel):
    def overwrites(self, op: Operation, destination: int) -> bool:
        return True


register_stock(StructuredModel(), *STRUCTURED_OPS)
register_stock(SoftmaxModel(), linalg.SoftmaxOp)
register_stock(DestinationModel(), tm_tensor.ScatterOp)
