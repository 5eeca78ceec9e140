"""All allocating, freeing, reading and writing goes through here, to be checked and counted."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import (
    MemoryKind,
    MemRef,
    TrackedAllocation,
    all_bytes,
    row_major,
)
from xdsl_bufferization.checker.faults import Fault, FaultKind, mention, shape_text
from xdsl_bufferization.checker.formats import HANDLE, natural_alignment
from xdsl_bufferization.checker.layouts import ElementPlacement
from xdsl_bufferization.checker.races import AccessLog, AccessMode, ParallelLoopRun
from xdsl_bufferization.checker.tasks import TaskTracker
from xdsl_bufferization.checker.values import TAINT, Data, Index, Shape, check_same_shape

PAGE = 4096
"""As an alignment, it satisfies all that a program asks for in practice."""

_MALLOC_ALIGNMENT = 16
_FIRST_ADDRESS = 0x7A5 << 36
"""Far from the numbers that programs compute, so that an address can be told from them."""

_FIRST_HANDLE = 0x7B5 << 48
"""Likewise for the numbers that stand for stored values."""

_LAST_TAINT = int(np.iinfo(TAINT).max)
_COUNTED = (MemoryKind.HEAP, MemoryKind.STACK, MemoryKind.GLOBAL, MemoryKind.ARENA)


class TrackedMemory:
    def __init__(self, limit: int, running_op: Callable[[], Operation]) -> None:
        self.allocs = 0
        self.copied = 0
        self.peak = 0
        self.heap: dict[TrackedAllocation, None] = {}
        """The live heap allocations, oldest first."""
        self.exposed: dict[TrackedAllocation, None] = {}
        """The allocations whose address the program has taken."""
        self.parallel_loops: list[ParallelLoopRun] = []
        self.logs: list[AccessLog] = []
        self.tasks = TaskTracker()
        self.order_dependence: Fault | None = None
        """The first op whose outcome depends on an order that compiled code need not keep."""
        self.tensor_alignment = 1
        """The largest alignment that an op has relied on in the memory of a tensor."""
        self.next_address = _FIRST_ADDRESS
        self._stored: list[Any] = []
        self._limit = limit
        self._running_op = running_op
        self._live_bytes = 0
        self._taints: dict[Operation, int] = {}

    def taint_of(self, op: Operation) -> int:
        """The taint of the undefined elements that `op` makes."""
        return min(self._taints.setdefault(op, len(self._taints) + 1), _LAST_TAINT)

    def uninitialized(self, taint: int, problem: str) -> Fault:
        source = list(self._taints)[taint - 1]
        return Fault(FaultKind.UNINITIALIZED, problem, f"it comes from {mention(source)}")

    def check_fits(self, shape: Shape, size: int) -> None:
        if any(extent < 0 for extent in shape):
            raise Fault(FaultKind.WRONG_TYPE, f"asks for the negative shape {shape_text(shape)}")
        if self._live_bytes + size > self._limit:
            problem = f"needs {size} more bytes, and the limit is {self._limit} in all"
            raise Fault(FaultKind.LIMIT, problem, "raise it with --max-bytes, or max_bytes=")

    def check_readable(self, shape: Shape, dtype: np.dtype[Any]) -> None:
        """A splat, or a view with a stride of 0, may have far more elements than memory."""
        if (size := prod(max(extent, 1) for extent in shape) * dtype.itemsize) > self._limit:
            problem = f"needs {size} bytes for the shape {shape_text(shape)}"
            raise Fault(FaultKind.LIMIT, problem, "raise the limit with --max-bytes, or max_bytes=")

    def allocate(
        self,
        op: Operation,
        kind: MemoryKind,
        dtype: np.dtype[Any],
        shape: Shape,
        placement: ElementPlacement | None = None,
        alignment: int = 1,
        counts: bool = True,
    ) -> MemRef:
        placement = placement or ElementPlacement(row_major(shape))
        size = placement.extent(shape) * dtype.itemsize
        self.check_fits(shape, size)
        alignment = max(alignment, natural_alignment(dtype))
        if kind is MemoryKind.HEAP:
            alignment = max(alignment, _MALLOC_ALIGNMENT)
        address = self._worst_address(size, alignment)
        content, taint = np.zeros(size, np.uint8), np.full(size, self.taint_of(op), TAINT)
        made = TrackedAllocation(kind, op, address, size, content, taint)
        if kind is MemoryKind.HEAP:
            self.allocs += 1
            self.heap[made] = None
        if kind in _COUNTED and counts:
            self._live_bytes += size
            self.peak = max(self.peak, self._live_bytes)
        return MemRef(made, dtype, shape, placement.strides, placement.offset, 0, placement.table)

    def _worst_address(self, size: int, alignment: int) -> int:
        """An odd multiple of `alignment`, so that nothing works by luck."""
        step = max(PAGE, 2 * alignment)
        address = self.next_address + -self.next_address % step + alignment
        self.next_address = address + size + 1
        return address

    def holding(self, op: Operation, tensor: Data) -> MemRef:
        """Scratch memory in which an op builds a tensor piece by piece."""
        buffer = self.allocate(op, MemoryKind.TENSOR, tensor.dtype, tensor.shape)
        self.write(buffer, tensor)
        return buffer

    def free(self, op: Operation, buffer: MemRef) -> None:
        allocation = buffer.allocation
        if allocation.kind is not MemoryKind.HEAP:
            raise allocation.fault(FaultKind.INVALID_FREE, f"frees {allocation.kind}")
        if allocation.freed_by is not None:
            raise allocation.fault(FaultKind.DOUBLE_FREE, "frees a buffer that is already freed")
        for loop in self.parallel_loops:
            loop.record(all_bytes(allocation), (), AccessMode.WRITE)
        del self.heap[allocation]
        self.release(op, allocation)

    def expire(self, op: Operation, allocation: TrackedAllocation) -> None:
        """Ends the life of `allocation`. Its bytes count until it is released."""
        if allocation.freed_by is None:
            self.tasks.check_unused(allocation)
            allocation.freed_by = op
            allocation.content = allocation.taint = np.zeros(0, np.uint8)

    def release(self, op: Operation, allocation: TrackedAllocation) -> None:
        self.expire(op, allocation)
        self._live_bytes -= allocation.size

    def check_live(self, buffer: MemRef, verb: str = "uses") -> None:
        if buffer.allocation.freed_by is not None:
            problem = f"{verb} a buffer that no longer exists"
            raise buffer.allocation.fault(FaultKind.USE_AFTER_FREE, problem)

    def check_aligned(self, allocation: TrackedAllocation, address: int, alignment: int) -> None:
        allocation.needed_alignment = max(allocation.needed_alignment, alignment)
        if allocation.kind is MemoryKind.TENSOR:
            self.tensor_alignment = max(self.tensor_alignment, alignment)
        if address % alignment:
            start = allocation.address
            problem = (
                f"needs an alignment of {alignment} at byte {address - start} "
                f"of a buffer that is aligned to {start & -start}"
            )
            raise allocation.fault(FaultKind.MISALIGNED, problem)

    def note_order_dependence(self, buffer: MemRef, problem: str) -> None:
        if self.order_dependence is None:
            self.order_dependence = buffer.allocation.fault(FaultKind.RACE, problem)
            self.order_dependence.op = self._running_op()

    def _record(self, buffer: MemRef, place: Index, mode: AccessMode) -> None:
        for loop in self.parallel_loops:
            loop.record(buffer, place, mode)
        for log in self.logs:
            log.record(buffer, place, mode)
        self.tasks.record(buffer, place, mode)

    def read(self, buffer: MemRef, index: Index = (), mode: AccessMode = AccessMode.READ) -> Data:
        self.check_live(buffer, mode)
        if not index:
            self.check_readable(buffer.shape, buffer.dtype)
        place = buffer.locate(index)
        self._record(buffer, place, mode)
        taint = buffer.taint[place]
        return Data(buffer.values[place].copy(), taint.max(-1) if np.count_nonzero(taint) else None)

    def write(
        self, buffer: MemRef, data: Data, index: Index = (), mode: AccessMode = AccessMode.WRITE
    ) -> None:
        self.check_live(buffer, mode)
        allocation, place = buffer.allocation, buffer.locate(index)
        if allocation.read_only and buffer.taint[place].size:
            what = "a constant" if allocation.kind is MemoryKind.GLOBAL else allocation.kind
            raise allocation.fault(FaultKind.READ_ONLY, f"writes to {what} that is not writable")
        self._record(buffer, place, mode)
        allocation.is_written = True
        allocation.holds_handles |= buffer.dtype == HANDLE
        if allocation.unspecified is not None:
            buffer.bytes_in(allocation.unspecified)[place] = False
        buffer.values[place] = data.values
        buffer.taint[place] = 0 if data.taint is None else data.taint[..., None]
        if data.shape and buffer.overlaps_itself:
            stored = buffer.values[place]
            if stored.tobytes() != np.broadcast_to(data.values, stored.shape).tobytes():
                problem = "writes different values to elements that share an address"
                self.note_order_dependence(buffer, problem)

    def initialize(self, buffer: MemRef, data: Data) -> None:
        """Gives a new buffer the contents that it has before the program sees it."""
        place = buffer.locate(())
        buffer.values[place] = data.values
        buffer.taint[place] = 0 if data.taint is None else data.taint[..., None]

    def lend_to_tensors(self, buffer: MemRef) -> None:
        """Tensor ops may now work in `buffer`, so the caller can rely on nothing in it."""
        allocation = buffer.allocation
        if allocation.unspecified is None:
            allocation.unspecified = np.zeros(allocation.size, bool)
        buffer.bytes_in(allocation.unspecified)[buffer.locate(())] = True

    def copy(self, source: MemRef, target: MemRef) -> None:
        self.check_live(source, AccessMode.READ)
        self.check_live(target, AccessMode.WRITE)
        check_same_shape(source.shape, target.shape)
        self.copied += source.size_in_bytes
        if source.is_same_view(target):
            return
        if source.overlaps(target):
            problem = "copies between views that share memory"
            raise source.allocation.fault(FaultKind.OVERLAPPING_COPY, problem)
        self.write(target, self.read(source))

    def handle_for(self, value: Any) -> int:
        """The number that stands in memory for a value that is no number, such as a memref."""
        self._stored.append(value)
        return _FIRST_HANDLE + len(self._stored) - 1

    def value_of(self, handle: int) -> Any:
        if not 0 <= handle - _FIRST_HANDLE < len(self._stored):
            raise Fault(FaultKind.WRONG_TYPE, "loads a value from bytes that hold something else")
        return self._stored[handle - _FIRST_HANDLE]

    def are_handles(self, words: Any) -> Any:
        return (words >= _FIRST_HANDLE) & (words < _FIRST_HANDLE + len(self._stored))

    def allocation_at(self, address: int) -> TrackedAllocation | None:
        """Only an allocation whose address was taken can be reached by a number."""
        for allocation in reversed(self.exposed):
            if 0 <= address - allocation.address <= allocation.size:
                return allocation
        return None

    def are_addresses(self, words: Any) -> Any:
        return (words >= _FIRST_ADDRESS) & (words < self.next_address)
