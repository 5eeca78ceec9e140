"""The bufferization dialect: where tensors and buffers meet."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces.boundary import (
    FreeTensorModel,
    MaterializeModel,
    ToBufferModel,
    ToTensorModel,
)
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import (
    Access,
    CloneModel,
    Model,
    NewTensorModel,
)
from xdsl_bufferization.interfaces.extents import Extent, extents_from, extents_like
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.ir.raw import operands_of


class AllocTensorModel(NewTensorModel):
    def is_undefined(self, op: Operation) -> bool:
        return cast(bufferization.AllocTensorOp, op).copy is None

    def is_placeholder(self, op: Operation) -> bool:
        return False

    def memory_space(self, op: Operation) -> Attribute | None:
        return cast(bufferization.AllocTensorOp, op).memory_space

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        alloc = cast(bufferization.AllocTensorOp, op)
        if alloc.copy is not None:
            return extents_like(alloc.copy)
        return extents_from(alloc.tensor, alloc.dynamic_sizes)

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        if not self.is_undefined(op):
            builder.copy(operands[0], buffer, "it asks for one")


class DeallocModel(Model):
    def accesses(self, op: Operation) -> Sequence[Access]:
        freed = len(cast(bufferization.DeallocOp, op).memrefs)
        return [Access.FREE] * freed + [Access.NONE] * (len(operands_of(op)) - freed)


register_stock(AllocTensorModel(), bufferization.AllocTensorOp)
register_stock(MaterializeModel(), bufferization.MaterializeInDestinationOp)
register_stock(ToTensorModel(), bufferization.ToTensorOp)
register_stock(ToBufferModel(), bufferization.ToBufferOp)
register_stock(FreeTensorModel(), bufferization.DeallocTensorOp)
register_stock(CloneModel(), bufferization.CloneOp)
register_stock(DeallocModel(), bufferization.DeallocOp)
