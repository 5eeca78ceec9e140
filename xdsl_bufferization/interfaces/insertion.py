"""Models of ops that put one tensor into a part of another."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.control import ParallelLoopModel
from xdsl_bufferization.interfaces.data import DestinationModel
from xdsl_bufferization.interfaces.slices import Slice, constant_of
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.raw import operands_of, ops_of


def takes_all(part: Slice, value: SSAValue) -> bool:
    """A slice stays within bounds, so one of the full size starts at 0, whatever its offsets."""
    has_full_size = part.sizes == BufferType.of(value.type).shape
    return has_full_size and all(constant_of(stride) == 1 for stride in part.strides)


class InsertSliceModel(DestinationModel):
    """An op that puts its first operand into a slice of its second, as `tensor.insert_slice` does.

    It becomes a copy, or nothing where the source was computed in that slice.
    """

    def slice(self, op: Operation) -> Slice | None:
        """The part of the destination that it replaces. `None` is the whole."""
        return None

    def destinations(self, op: Operation) -> Sequence[int]:
        return (1,)

    def overwrites(self, op: Operation, destination: int) -> bool:
        return True

    def part(self, op: Operation, index: int) -> Slice | None:
        part = self.slice(op) if index == 1 else None
        return None if part is None or takes_all(part, operands_of(op)[1]) else part

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        source, target = operands[:2]
        shape, whole = (BufferType.of(value.type).shape for value in operands_of(op)[:2])
        if (part := self.slice(op)) is not None and (shape != whole or self.part(op, 1)):
            target = builder.subview(target, part, shape)
        if source is not target:
            builder.copy(source, target)
        return [operands[1]] if op.results else []


class SharedOutputsModel(ParallelLoopModel):
    """A parallel loop whose iterations insert slices into shared tensors, as `scf.forall` does.

    With N results, its last N operands are the initial tensors, and the last N arguments of its
    block stand for them. On buffers it has none of the three, so they must be variadic.
    """

    def shared_outputs(self, op: Operation) -> Sequence[SSAValue]:
        """The block arguments that stand for the initial tensors."""
        arguments = op.regions[0].block.args
        return arguments[len(arguments) - len(op.results) :]

    def insertions(self, op: Operation) -> Sequence[Operation]:
        """The ops that insert into those: each has an `InsertSliceModel`, and no result.

        They end an iteration. By default, they are the ops in the region of the terminator.
        """
        terminator = op.regions[0].block.last_op
        assert terminator is not None
        return ops_of(terminator.regions[0].block)
