"""Finds races between the iterations of a parallel loop, which the checker runs in order."""

from enum import StrEnum

import numpy as np
from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import Allocation, Buffer, Storage
from xdsl_bufferization.checker.faults import FaultKind, mention
from xdsl_bufferization.checker.values import Array, Index


class Access(StrEnum):
    READ = "reads"
    WRITE = "writes"
    ATOMIC = "atomically updates"


class ParallelLoop:
    """One run of a parallel loop.

    Invariant: for each kind of access, a byte holds the stamp of the first iteration that
    accessed it so, or 0. Stamps fall, so a higher one belongs to another iteration.
    """

    def __init__(self, op: Operation) -> None:
        self._op = op
        self._stamp = 2**31 - 1
        self._private_from = 0
        self._stamps: dict[tuple[Allocation, Access], Array] = {}

    def start_iteration(self, next_address: int) -> None:
        self._stamp -= 1
        self._private_from = next_address

    def record(self, buffer: Buffer, index: Index, access: Access) -> None:
        allocation = buffer.allocation
        # A global is made when it is first asked for, but has been there from the start.
        is_new = allocation.address >= self._private_from
        if allocation.read_only or (is_new and allocation.storage is not Storage.GLOBAL):
            return
        for earlier in Access:
            stamps = self._stamps.get((allocation, earlier))
            if stamps is None or (earlier is access and access is not Access.WRITE):
                continue
            if buffer.bytes_in(stamps)[index].max(initial=0) > self._stamp:
                problem = f"{access} memory that another iteration of {mention(self._op)} {earlier}"
                raise allocation.fault(FaultKind.RACE, problem)
        if (allocation, access) not in self._stamps:
            self._stamps[allocation, access] = np.zeros(allocation.size, np.int32)
        own = buffer.bytes_in(self._stamps[allocation, access])
        own[index] = np.maximum(own[index], self._stamp)
