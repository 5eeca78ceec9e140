"""The bufferization dialect: where tensors and buffers meet."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntegerAttr
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import (
    Access,
    AccessModel,
    CloneModel,
    Model,
    NewTensorModel,
)
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index, Slice
from xdsl_bufferization.models.tensor import InsertSliceModel


def argument_attribute(function: Operation | None, index: int, name: str) -> Attribute | None:
    lists = function and function.properties.get("arg_attrs")
    return cast(ArrayAttr[DictionaryAttr], lists).data[index].data.get(name) if lists else None


def is_writable(function: Operation | None, index: int) -> bool:
    writable = argument_attribute(function, index, "bufferization.writable")
    return not isinstance(writable, IntegerAttr) or writable.value.data != 0


class AllocTensorModel(NewTensorModel):
    def is_undefined(self, op: Operation) -> bool:
        return cast(bufferization.AllocTensorOp, op).copy is None

    def memory_space(self, op: Operation) -> Attribute | None:
        return cast(bufferization.AllocTensorOp, op).memory_space

    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        hinted = cast(bufferization.AllocTensorOp, op).size_hint is not None
        return super().sizes(op, operands[: len(operands) - hinted], builder)

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        if not self.is_undefined(op):
            builder.copy(operands[0], buffer)


class MaterializeModel(InsertSliceModel):
    def part(self, op: Operation, index: int) -> Slice | None:
        return None


class ToTensorModel(Model):
    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.UPDATE if "writable" in op.properties else Access.READ]


class ToBufferModel(Model):
    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.READ if "read_only" in op.properties else Access.UPDATE]


class DeallocTensorModel(AccessModel):
    """It frees only where the analysis proves that the buffer holds no other live tensor."""

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        builder.insert(builder.allocator.free(operands[0]))
        return ()


class DeallocModel(Model):
    def accesses(self, op: Operation) -> Sequence[Access]:
        freed = len(cast(bufferization.DeallocOp, op).memrefs)
        return [Access.FREE] * freed + [Access.NONE] * (len(operands_of(op)) - freed)


register_stock(AllocTensorModel(), bufferization.AllocTensorOp)
register_stock(MaterializeModel(), bufferization.MaterializeInDestinationOp)
register_stock(ToTensorModel(), bufferization.ToTensorOp)
register_stock(ToBufferModel(), bufferization.ToBufferOp)
register_stock(DeallocTensorModel(Access.NONE), bufferization.DeallocTensorOp)
register_stock(CloneModel(), bufferization.CloneOp)
register_stock(DeallocModel(), bufferization.DeallocOp)
