"""What the passes need to know of each op."""

from xdsl.dialects import tosa

from npu import ops
from xdsl_bufferization.dialects import linalg
from xdsl_bufferization.interfaces import (
    AllocationModel,
    CopyModel,
    DestinationModel,
    FreeModel,
    LoopModel,
    NewTensorModel,
    Slice,
    ViewModel,
    register_model,
)


class AddModel(DestinationModel):
    def overwrites(self, op, destination):
        return True

    def is_elementwise(self, op, source, destination):
        return True


class WindowModel(ViewModel):
    def slice(self, op):
        return Slice.box(offsets=[op.start], sizes=op.result.type.get_shape())


class FlipModel(NewTensorModel):
    def write(self, op, operands, buffer, builder):
        builder.insert(ops.FlipIntoOp.create(operands=[operands[0], buffer]))


class FlipIntoModel(DestinationModel):
    def overwrites(self, op, destination):
        return True


class ReciprocalModel(NewTensorModel):
    """The op's class belongs to xDSL. A model needs no change to it."""

    def write(self, op, operands, buffer, builder):
        builder.insert(linalg.NAMED_OPS["linalg.reciprocal"](operands, [buffer]))


register_model(ops.AddOp, AddModel())
register_model(ops.WindowOp, WindowModel())
register_model(ops.FlipOp, FlipModel())
register_model(ops.FlipIntoOp, FlipIntoModel())
register_model(ops.RepeatOp, LoopModel())
register_model(tosa.ReciprocalOp, ReciprocalModel())

register_model(ops.AllocOp, AllocationModel())
register_model(ops.DmaOp, CopyModel())
register_model(ops.FreeOp, FreeModel())
