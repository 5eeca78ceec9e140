"""Finds races between the iterations of a parallel loop, which the checker runs in order."""

from enum import StrEnum

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef, TrackedAllocation
from xdsl_bufferization.checker.faults import FaultKind, mention
from xdsl_bufferization.checker.values import Array, Index


class AccessMode(StrEnum):
    READ = "reads"
    WRITE = "writes"
    ATOMIC = "atomically updates"


CONFLICTS = {
    AccessMode.READ: (AccessMode.WRITE, AccessMode.ATOMIC),
    AccessMode.WRITE: (AccessMode.WRITE, AccessMode.READ, AccessMode.ATOMIC),
    AccessMode.ATOMIC: (AccessMode.WRITE, AccessMode.READ),
}
"""What may not happen to a byte at the same time."""


class ParallelLoopRun:
    """One run of a parallel loop.

    Invariant: for each mode of access, a byte holds the stamp of the first iteration that
    accessed it so, or 0. Stamps fall, so a higher one belongs to another iteration.
    """

    def __init__(self, op: Operation) -> None:
        self._op = op
        self._stamp = 2**31 - 1
        self._private_from = 0
        self._stamps: dict[tuple[TrackedAllocation, AccessMode], Array] = {}

    def start_iteration(self, next_address: int) -> None:
        self._stamp -= 1
        self._private_from = next_address

    def record(self, buffer: MemRef, place: Index, mode: AccessMode) -> None:
        allocation = buffer.allocation
        # A global is made when it is first asked for, but has been there from the start.
        is_new = allocation.address >= self._private_from
        if allocation.read_only or (is_new and allocation.kind is not MemoryKind.GLOBAL):
            return
        for earlier in CONFLICTS[mode]:
            stamps = self._stamps.get((allocation, earlier))
            if stamps is not None and buffer.bytes_in(stamps)[place].max(initial=0) > self._stamp:
                problem = f"{mode} memory that another iteration of {mention(self._op)} {earlier}"
                raise allocation.fault(FaultKind.RACE, problem)
        if (allocation, mode) not in self._stamps:
            self._stamps[allocation, mode] = np.zeros(allocation.size, np.int32)
        own = buffer.bytes_in(self._stamps[allocation, mode])
        own[place] = np.maximum(own[place], self._stamp)


class AccessLog:
    """The bytes that some stretch of the program has accessed."""

    def __init__(self) -> None:
        self._bytes: dict[tuple[TrackedAllocation, AccessMode], Array] = {}

    def record(self, buffer: MemRef, place: Index, mode: AccessMode) -> None:
        key = (buffer.allocation, mode)
        if key not in self._bytes:
            self._bytes[key] = np.zeros(buffer.allocation.size, bool)
        buffer.bytes_in(self._bytes[key])[place] = True

    def conflict(self, buffer: MemRef, place: Index, mode: AccessMode) -> AccessMode | None:
        """A logged access that may not happen at the same time as this one."""
        for logged in CONFLICTS[mode]:
            accessed = self._bytes.get((buffer.allocation, logged))
            if accessed is not None and buffer.bytes_in(accessed)[place].any():
                return logged
        return None

    def wrote_where_they_overlap(self, one: MemRef, other: MemRef) -> bool:
        if (written := self._bytes.get((one.allocation, AccessMode.WRITE))) is None:
            return False
        in_one = np.zeros_like(written)
        one.bytes_in(in_one)[one.locate(())] = True
        return bool(other.bytes_in(in_one & written)[other.locate(())].any())
