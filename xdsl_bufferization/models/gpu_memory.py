"""`gpu.alloc` and `gpu.dealloc`: device memory, which no op of the host may free."""

from collections.abc import Sequence

from xdsl.dialects import gpu
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.ownership import OwnAllocatorModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.tasks import GpuLaunchModel


class GpuAllocModel(GpuLaunchModel, OwnAllocatorModel):
    def free(self, buffer: SSAValue) -> Operation:
        return gpu.DeallocOp.create(operands=[buffer])


class GpuDeallocModel(GpuLaunchModel):
    """The buffer comes after its dependencies."""

    def accesses(self, op: Operation) -> Sequence[Access]:
        return [Access.NONE] * (len(operands_of(op)) - 1) + [Access.FREE]


register_stock(GpuAllocModel(), "gpu.alloc")
register_stock(GpuDeallocModel(), "gpu.dealloc")
