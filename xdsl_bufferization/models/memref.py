"""memref, but for its views, and the memory ops of affine."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation

from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.control import RegionModel
from xdsl_bufferization.interfaces.data import (
    Access,
    AccessModel,
    AllocationModel,
    CloneModel,
    CopyModel,
    FreeModel,
    GlobalModel,
    Model,
)
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Slice


def element_at(op: Operation, tensor: int) -> Slice:
    """The one element that the operands after operand `tensor` index."""
    indices = operands_of(op)[tensor + 1 :]
    return Slice.box(indices, (1,) * len(indices))


class StackModel(AllocationModel):
    def on_stack(self, op: Operation) -> bool:
        return True


class LoadModel(Model):
    _INVARIANT = Access.READ | Access.INVARIANT

    def accesses(self, op: Operation) -> Sequence[Access]:
        invariant = op.properties and cast(memref.LoadOp, op).is_invariant
        return [self._INVARIANT if invariant else Access.READ] * len(operands_of(op))

    def part(self, op: Operation, index: int) -> Slice:
        return element_at(op, 0)


class StoreModel(AccessModel):
    def part(self, op: Operation, index: int) -> Slice | None:
        return element_at(op, 1) if index == 1 else None


class TransferModel(Model):
    """A transfer goes on after the op has ended, at the addresses that it was given."""

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.UPDATE | Access.ADDRESS] * len(operands_of(op))


register_stock(AllocationModel(), memref.AllocOp)
register_stock(StackModel(), memref.AllocaOp)
register_stock(CloneModel(frees_source=True), memref.ReallocOp)
register_stock(FreeModel(), memref.DeallocOp)
register_stock(CopyModel(), memref.CopyOp)
register_stock(GlobalModel(), memref.GetGlobalOp)
register_stock(RegionModel(), memref.AllocaScopeOp)
register_stock(LoadModel(), memref.LoadOp)
register_stock(StoreModel(Access.CAPTURE, Access.WRITE), memref.StoreOp)
register_stock(Model(), memref.PrefetchOp, "affine.load", "affine.vector_load")
register_stock(AccessModel(Access.CAPTURE, Access.WRITE), "affine.store", "affine.vector_store")
register_stock(AccessModel(Access.NONE), memref.DimOp, memref.RankOp)
register_stock(AccessModel(Access.ADDRESS), memref.ExtractAlignedPointerAsIndexOp)
register_stock(AccessModel(Access.NONE, Access.UPDATE), memref.AtomicRMWOp)
register_stock(AccessModel(Access.UPDATE), memref.GenericAtomicRMWOp, memref.DmaWaitOp)
register_stock(TransferModel(), memref.DmaStartOp)
