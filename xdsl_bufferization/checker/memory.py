"""All allocating, freeing, reading and writing goes through here, to be checked and counted."""

from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import Allocation, Buffer, Storage, row_major
from xdsl_bufferization.checker.faults import Fault, FaultKind, mention, shape_text
from xdsl_bufferization.checker.races import Access, ParallelLoop
from xdsl_bufferization.checker.values import HANDLE, TAINT, Data, Index, Shape, check_same_shape

_PAGE = 4096
_COUNTED = (Storage.HEAP, Storage.STACK, Storage.GLOBAL)


class Memory:
    def __init__(self, limit: int) -> None:
        self.allocs = 0
        self.copied = 0
        self.peak = 0
        self.heap: dict[Allocation, None] = {}
        """The live heap allocations, oldest first."""
        self.parallel_loops: list[ParallelLoop] = []
        self.next_address = _PAGE
        self.handles: list[Any] = []
        self._limit = limit
        self._live_bytes = 0
        self._taints: dict[Operation, int] = {}

    def taint_of(self, op: Operation) -> int:
        """The taint of the undefined elements that `op` makes."""
        return min(self._taints.setdefault(op, len(self._taints) + 1), np.iinfo(TAINT).max)

    def uninitialized(self, taint: int, problem: str) -> Fault:
        source = list(self._taints)[taint - 1]
        return Fault(FaultKind.UNINITIALIZED, problem, f"it comes from {mention(source)}")

    def check_fits(self, shape: Shape, size: int) -> None:
        if any(extent < 0 for extent in shape):
            raise Fault(FaultKind.WRONG_TYPE, f"asks for the negative shape {shape_text(shape)}")
        if self._live_bytes + size > self._limit:
            problem = f"needs {size} more bytes, and the limit is {self._limit} in all"
            raise Fault(FaultKind.LIMIT, problem, "raise it with --max-bytes, or max_bytes=")

    def allocate(
        self,
        op: Operation,
        storage: Storage,
        dtype: np.dtype[Any],
        shape: Shape,
        layout: tuple[Shape, int] | None = None,
        constant: bool = False,
    ) -> Buffer:
        strides, offset = layout or (row_major(shape), 0)
        reach = [stride * (extent - 1) for stride, extent in zip(strides, shape, strict=True)]
        size = 0 if 0 in shape else (offset + 1 + sum(r for r in reach if r > 0)) * dtype.itemsize
        self.check_fits(shape, size)
        content, taint = np.zeros(size, np.uint8), np.full(size, self.taint_of(op), TAINT)
        made = Allocation(storage, op, self.next_address, size, dtype == HANDLE, content, taint)
        self.next_address += (size // _PAGE + 1) * _PAGE
        if storage is Storage.HEAP:
            self.allocs += 1
            self.heap[made] = None
        if storage in _COUNTED and not constant:
            self._live_bytes += size
            self.peak = max(self.peak, self._live_bytes)
        return Buffer(made, dtype, shape, strides, offset)

    def holding(self, op: Operation, tensor: Data) -> Buffer:
        """Scratch memory in which an op builds a tensor piece by piece."""
        buffer = self.allocate(op, Storage.TENSOR, tensor.values.dtype, tensor.shape)
        self.write(buffer, tensor)
        return buffer

    def free(self, op: Operation, buffer: Buffer) -> None:
        allocation = buffer.allocation
        if allocation.storage is not Storage.HEAP:
            raise allocation.fault(FaultKind.INVALID_FREE, f"frees {allocation.storage}")
        if allocation.freed_by is not None:
            raise allocation.fault(FaultKind.DOUBLE_FREE, "frees a buffer that is already freed")
        for loop in self.parallel_loops:
            whole = Buffer(allocation, np.dtype(np.uint8), (allocation.size,), (1,))
            loop.record(whole, (), Access.WRITE)
        del self.heap[allocation]
        self.release(op, allocation)

    def release(self, op: Operation, allocation: Allocation) -> None:
        allocation.freed_by = op
        allocation.content = allocation.taint = np.zeros(0, np.uint8)
        self._live_bytes -= allocation.size

    def check_live(self, buffer: Buffer, verb: str = "uses") -> None:
        if buffer.allocation.freed_by is not None:
            problem = f"{verb} a buffer that no longer exists"
            raise buffer.allocation.fault(FaultKind.USE_AFTER_FREE, problem)

    def read(self, buffer: Buffer, index: Index = (), access: Access = Access.READ) -> Data:
        self.check_live(buffer, access)
        for loop in self.parallel_loops:
            loop.record(buffer, index, access)
        taint = buffer.taint[index]
        return Data(buffer.values[index].copy(), taint.max(-1) if np.count_nonzero(taint) else None)

    def write(
        self, buffer: Buffer, data: Data, index: Index = (), access: Access = Access.WRITE
    ) -> None:
        self.check_live(buffer, access)
        allocation = buffer.allocation
        if allocation.read_only and buffer.taint[index].size:
            what = "a constant" if allocation.storage is Storage.GLOBAL else allocation.storage
            raise allocation.fault(FaultKind.READ_ONLY, f"writes to {what} that is not writable")
        for loop in self.parallel_loops:
            loop.record(buffer, index, access)
        allocation.given_up = False
        buffer.values[index] = data.values
        buffer.taint[index] = 0 if data.taint is None else data.taint[..., None]

    def copy(self, source: Buffer, target: Buffer) -> None:
        self.check_live(source, Access.READ)
        self.check_live(target, Access.WRITE)
        check_same_shape(source.shape, target.shape)
        self.copied += source.size_in_bytes
        if source.is_same_view(target):
            return
        if source.overlaps(target):
            problem = "copies between views that share memory"
            raise source.allocation.fault(FaultKind.OVERLAPPING_COPY, problem)
        self.write(target, self.read(source))

    def held_by(self, allocation: Allocation) -> list[Buffer]:
        """The buffers that are stored in `allocation`."""
        if not allocation.holds_handles or allocation.freed_by is not None:
            return []
        defined = allocation.taint[:: HANDLE.itemsize] == 0
        stored = [self.handles[handle] for handle in allocation.content.view(np.int64)[defined]]
        return [value for value in stored if isinstance(value, Buffer)]
