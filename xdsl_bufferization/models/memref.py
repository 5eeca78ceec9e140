"""memref, but for its views, and the memory ops of affine."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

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
from xdsl_bufferization.interfaces.tasks import AwaitModel, TaskModel
from xdsl_bufferization.ir.raw import operands_of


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


class TransferWaitModel(AwaitModel):
    """A tag is no token: any wait may be for a transfer, and one with its very tag surely is."""

    def awaits_earlier_task(self, op: Operation, task: Operation) -> bool:
        wait = cast(memref.DmaWaitOp, op)
        if not isinstance(task, memref.DmaStartOp) or task.tag is not wait.tag:
            return False
        return tuple(task.tag_indices) == tuple(wait.tag_indices)

    def awaited(self, op: Operation) -> Sequence[SSAValue]:
        return ()

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.UPDATE] * len(operands_of(op))


class TransferModel(TaskModel):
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
register_stock(AccessModel(Access.UPDATE), memref.GenericAtomicRMWOp)
register_stock(TransferWaitModel(), memref.DmaWaitOp)
register_stock(TransferModel(), memref.DmaStartOp)
