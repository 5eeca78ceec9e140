"""Estimates how many bytes tensors will hold at each op of a block, once they are buffers.

It assumes what `bufferize` mostly achieves. A tensor holds memory from its op to the last use of
it or of a view of it. Arguments and constants hold none. A result needs none of its own in two
cases:

- It takes over a *host*: its destination, or an elementwise input, that is not needed afterwards.
- It is made in its *home*: memory that it will end up in anyway, and that nothing reads any more.
  That is a donated argument, the state of a loop, or the tensor into which it will be inserted.

Where `bufferize` may or may not reuse memory, the estimate says that it does. Otherwise a rewrite
could seem to save what was never allocated. It only steers: nothing that is built on it may be
wrong where it is off.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from xdsl.ir import SSAValue

from xdsl_bufferization.analysis.tensor_steps import (
    MOST_USES,
    NewTensor,
    Step,
    aligned,
    tensor_bytes,
)


@dataclass(eq=False)
class Storage:
    """The memory of a tensor and its views."""

    value: SSAValue
    bytes: int = 0
    """0 where the memory is someone else's."""
    last: int = -1
    """The position of its last use."""
    last_read: int = -1
    """The same, but for an insertion into it."""
    reserved: bool = False
    """It is written only as a destination or as a home, like a parameter of a private function."""
    home: SSAValue | None = None
    """The first tensor that had this memory, if that is another."""


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What a row of steps gets from the ops before it, and owes to those after it."""

    incoming: Callable[[SSAValue], Storage | None] = lambda _: None
    """The memory of a value from before, if the steps may free or reuse it."""
    tenant: Callable[[SSAValue], Storage | None] = lambda _: None
    """What lies in a home at the start."""
    needed_later: Callable[[SSAValue], bool] = lambda _: False
    homes: Callable[[SSAValue], Sequence[SSAValue] | None] = lambda _: None
    """Where a value that is needed later may end up."""
    live_at_start: int = 0


class TensorUses:
    """Until when a row of steps needs each tensor. Position `i` is step `i`."""

    def __init__(self, steps: Sequence[Step], outside: Surroundings) -> None:
        self.steps = steps
        self.storage: dict[SSAValue, Storage] = {}
        self.last_use: dict[SSAValue, int] = {}
        self.made: list[SSAValue] = []
        storage, last_use = self.storage, self.last_use
        for position, step in enumerate(steps):
            for index, value in enumerate(step.uses):
                if value not in last_use and (given := outside.incoming(value)) is not None:
                    storage.setdefault(value, given)
                last_use[value] = position
                if (memory := storage.get(value)) and not (step.inserts and index == 1):
                    memory.last_read = max(memory.last_read, position)
            for new in step.new:
                storage[new.value] = Storage(new.value, last_read=position)
                last_use[new.value] = position
                self.made.append(new.value)
            if step.view is not None:
                last_use[step.view] = position
                self.made.append(step.view)
                if step.uses[0] in storage:
                    storage[step.view] = storage[step.uses[0]]
        for value in filter(outside.needed_later, self.made):
            last_use[value] = len(steps)
            if value in storage:
                storage[value].last_read = len(steps)
        for value, memory in storage.items():
            memory.last = max(memory.last, last_use[value])

    def storages(self, values: Iterable[SSAValue]) -> list[Storage]:
        """The memory of these values, each once."""
        return list(dict.fromkeys(self.storage[v] for v in values if v in self.storage))


class LiveTensors(TensorUses):
    """The live bytes of a row of steps."""

    def __init__(
        self,
        steps: Sequence[Step],
        outside: Surroundings,
        size: Callable[[SSAValue], int] = tensor_bytes,
    ) -> None:
        super().__init__(steps, outside)
        self.host: dict[SSAValue, SSAValue] = {}
        """The operand whose memory a result has taken over."""
        self.between = [outside.live_at_start]
        """The bytes right before each step, and after the last."""
        self.during: list[int] = []
        self._outside, self._size = outside, size
        self._homes = self._find_homes()
        self._tenants: dict[SSAValue, list[tuple[int, Storage]]] = {}
        """For a tensor, all that have lain in its memory, each with the position of its op."""
        for position, step in enumerate(steps):
            self._run(position, step)
        self.peak = max(self.during, default=outside.live_at_start)

    def _find_homes(self) -> dict[Storage, Sequence[SSAValue]]:
        """Backward: what could become the host of a tensor has the homes of that tensor."""
        found: dict[Storage, Sequence[SSAValue]] = {}
        for value in self.made:
            if (homes := self._outside.homes(value)) and self._is_whole(value):
                found[self.storage[value]] = homes
        for position, step in reversed(list(enumerate(self.steps))):
            if step.inserts and self._is_whole(step.uses[0]):
                part, whole = self.storage[step.uses[0]], self.storage.get(step.uses[1])
                if whole is not None and whole.last == position:
                    found.setdefault(part, [whole.value])
            for new in step.new:
                if homes := found.get(self.storage[new.value]):
                    for memory in self.storages(filter(self._is_whole, new.hosts)):
                        if memory.last == position:
                            found.setdefault(memory, homes)
        return found

    def _run(self, position: int, step: Step) -> None:
        dying = {memory for memory in self.storages(step.uses) if memory.last == position}
        added = 0
        for new in step.new:
            memory = self.storage[new.value]
            host = self._host_of(new, step, dying)
            # Leaving a destination would take a copy.
            stays = host is not None and (host is new.destination or not self.storage[host].bytes)
            if not stays and (home := self._free_home(new, step, position)) is not None:
                memory.home = home
            elif host is not None:
                self.host[new.value], taken = host, self.storage[host]
                dying.remove(taken)
                memory.bytes, memory.home = taken.bytes, taken.home or taken.value
            elif not new.in_carried_slice:
                memory.bytes = aligned(self._size(new.value))
                added += memory.bytes
            for value in filter(None, (new.value, memory.home)):
                self._tenants.setdefault(value, []).append((position, memory))
            if memory.last == position:
                dying.add(memory)
        before = self.between[-1]
        pieces = self.storages(filter(self._is_whole, step.pieces))
        inside = sum(memory.bytes for memory in pieces if memory in dying)
        extra = max(added, step.scratch) if step.yields else added + step.scratch
        self.during.append(before + max(extra - inside, 0))
        self.between.append(before + added - sum(memory.bytes for memory in dying))

    def _is_whole(self, value: SSAValue) -> bool:
        memory = self.storage.get(value)
        return memory is not None and self._size(memory.value) == self._size(value)

    def _host_of(self, new: NewTensor, step: Step, dying: set[Storage]) -> SSAValue | None:
        fitting: list[SSAValue] = []
        homes = self._homes.get(self.storage[new.value], ())
        for host in new.hosts:
            memory = self.storage.get(host)
            if memory is None or memory not in dying or not self._may_overwrite(new, step, memory):
                continue
            allowed = not memory.reserved or memory.value in homes
            whole = self._size(memory.value) == self._size(new.value)
            if host is new.destination or (allowed and whole):
                fitting.append(host)
        return min(fitting, key=lambda host: self.storage[host].bytes, default=None)

    def _may_overwrite(self, new: NewTensor, step: Step, memory: Storage) -> bool:
        readers = (value for value in step.uses if self.storage.get(value) is memory)
        return len(step.uses) > MOST_USES or all(value in new.hosts for value in readers)

    def _free_home(self, new: NewTensor, step: Step, position: int) -> SSAValue | None:
        for home in self._homes.get(self.storage[new.value], ()):
            if (tenant := self._tenant(home, position + 1)) is None or tenant.last_read > position:
                continue
            # A caller cannot tell that a loop sets all of a result, and so keeps the two apart.
            if tenant.last_read < position and not (new.by_loop and tenant.reserved):
                return home
            hosts = [host for host in new.hosts if self.storage.get(host) is tenant]
            if hosts and self._may_overwrite(new, step, tenant):
                self.host[new.value] = hosts[0]
                return home
        return None

    def _tenant(self, home: SSAValue, position: int) -> Storage | None:
        """What lies in `home` before this position. None if it does not exist yet."""
        tenants = self._tenants.get(home, ())
        count = bisect_left(tenants, position, key=lambda entry: entry[0])
        return tenants[count - 1][1] if count else self._outside.tenant(home)

    def instead(self, start: int, end: int, steps: Sequence[Step]) -> "LiveTensors":
        """The live bytes if `steps` ran in place of those from `start` to before `end`."""
        copies: dict[Storage, Storage] = {}

        def copy(memory: Storage | None) -> Storage | None:
            if memory is not None and memory not in copies:
                last, read = (
                    len(steps) if p >= end else -1 for p in (memory.last, memory.last_read)
                )
                copies[memory] = replace(memory, last=last, last_read=read)
            return memory and copies[memory]

        def homes(value: SSAValue) -> Sequence[SSAValue] | None:
            memory = self.storage.get(value)
            return memory and self._homes.get(memory) if self.last_use[value] >= end else None

        outside = Surroundings(
            incoming=lambda value: copy(self.storage.get(value)),
            tenant=lambda home: copy(self._tenant(home, start)),
            needed_later=lambda value: self.last_use[value] >= end,
            homes=homes,
            live_at_start=self.between[start],
        )
        return LiveTensors(steps, outside)

    def peak_outside(self, start: int, end: int) -> int:
        """Of the steps before `start`, and from `end` on."""
        forward, backward = self._running_peaks
        return max(forward[start], backward[len(self.steps) - end])

    @cached_property
    def _running_peaks(self) -> list[list[int]]:
        return [list(accumulate(row, max, initial=0)) for row in (self.during, self.during[::-1])]

    def live_at(self, position: int) -> list[Storage]:
        """What holds memory at a step, the largest first."""
        made = [new.value for step in self.steps[: position + 1] for new in step.new]
        heirs = (value for value in made if value in self.host and self.storage[value].bytes)
        lent = {self.storage[self.host[value]] for value in heirs}
        live = [m for m in self.storages(made) if m.bytes and m.last >= position and m not in lent]
        return sorted(live, key=lambda memory: -memory.bytes)
