"""Runs independent ops in an order that keeps fewer bytes live.

Ops move only within a run of pure ops. A few orders are tried for each run, and the estimate picks
one. Finding the very best order is NP-hard.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from xdsl_bufferization.analysis.live_tensors import LiveTensors, Storage
from xdsl_bufferization.analysis.tensor_steps import Step, aligned, tensor_bytes
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def reorder(live: LiveTensors, limit: int, rewriter: IRRewriter) -> int:
    """Reorders the runs that go above `limit`, and returns how many."""
    changed = 0
    for start, end in _pure_runs(live):
        if (peak := max(live.during[start:end])) <= limit:
            continue
        run = _MovableSteps(live, start, end)
        orders = [run.freeing_early(base) for base in (run.as_written(), run.depth_first())]
        best = min(
            (live.instead(start, end, [run.steps[i] for i in order]) for order in orders),
            key=lambda other: (other.peak, sum(other.during)),
        )
        if best.peak < peak and best.between[-1] <= live.between[end]:
            rewriter.move_before(live.steps[end].op, [step.op for step in best.steps])
            changed += 1
    return changed


def _pure_runs(live: LiveTensors) -> Iterator[tuple[int, int]]:
    """The last op of the block stays where it is."""
    start = 0
    for pure, steps in groupby(live.steps[:-1], key=lambda step: step.pure):
        end = start + len(list(steps))
        if pure:
            yield start, end
        start = end


class _MovableSteps:
    """The steps of a run, by their numbers from 0."""

    def __init__(self, live: LiveTensors, start: int, end: int) -> None:
        self.steps: Sequence[Step] = live.steps[start:end]
        self._live, self._end = live, end
        number: dict[object, int] = {step.op: i for i, step in enumerate(self.steps)}
        self._needs = [
            list(dict.fromkeys(number[v.owner] for v in step.uses if v.owner in number))
            for step in self.steps
        ]
        self._users: list[list[int]] = [[] for _ in self.steps]
        for user, needs in enumerate(self._needs):
            for need in needs:
                self._users[need].append(user)
        self._made = [
            sum(aligned(tensor_bytes(new.value)) for new in step.new) for step in self.steps
        ]
        self._reads = [live.storages(step.uses) for step in self.steps]

    def as_written(self) -> list[int]:
        """The given order, but an op that reads no temporary waits until it is needed."""
        roots = [
            i
            for i, reads in enumerate(self._reads)
            if not self._users[i] or any(memory.bytes for memory in reads)
        ]
        return self._on_demand(roots, self._needs)

    def depth_first(self) -> list[int]:
        """One result after the other. Of its operands, the one that takes most room goes first."""
        room: list[int] = []
        hungry_first: list[list[int]] = []
        for needs, made in zip(self._needs, self._made, strict=True):
            hungry_first.append(sorted(needs, key=lambda i: self._made[i] - room[i]))
            held = most = 0
            for need in hungry_first[-1]:
                most, held = max(most, held + room[need]), held + self._made[need]
            room.append(max(most, held + made))
        return self._on_demand([i for i, u in enumerate(self._users) if not u], hungry_first)

    def _on_demand(self, roots: Sequence[int], needs: Sequence[Sequence[int]]) -> list[int]:
        """Each root, right after what it still lacks."""
        order: dict[int, None] = {}
        for root in roots:
            path = [(root, iter(needs[root]))]
            while path:
                step, rest = path[-1]
                if (need := next((i for i in rest if i not in order), None)) is None:
                    order[step] = None
                    path.pop()
                else:
                    path.append((need, iter(needs[need])))
        return list(order)

    def freeing_early(self, base: Sequence[int]) -> list[int]:
        """Follows `base`, but runs a step as soon as it can free as much as it makes."""
        readers: dict[Storage, list[int]] = {}
        for step, reads in enumerate(self._reads):
            for memory in reads:
                readers.setdefault(memory, []).append(step)
        unread = Counter({memory: len(steps) for memory, steps in readers.items()})
        # Constants, empty tensors and fills are made on demand, and hold nobody up.
        on_demand = [self._is_on_demand(step) for step in range(len(self.steps))]
        missing = [sum(not on_demand[need] for need in needs) for needs in self._needs]
        freed = [0] * len(self.steps)
        order: dict[int, None] = {}

        def credit_last_reader(memory: Storage) -> list[int]:
            if unread[memory] != 1 or memory.last >= self._end:
                return []
            last = next(step for step in readers[memory] if step not in order)
            freed[last] += aligned(tensor_bytes(memory.value))
            return [last]

        def is_due(step: int) -> bool:
            frees = freed[step] >= max(self._made[step], 1) or self.steps[step].view is not None
            return frees and not missing[step] and not on_demand[step]

        for memory in readers:
            credit_last_reader(memory)
        for first in base:
            pending = [first]
            while pending:
                if (step := pending.pop()) in order:
                    continue
                if lacking := [need for need in self._needs[step] if need not in order]:
                    pending += [step, *lacking]
                    continue
                order[step] = None
                affected: list[int] = [] if on_demand[step] else list(self._users[step])
                for user in affected:
                    missing[user] -= 1
                for memory in self._reads[step]:
                    unread[memory] -= 1
                    affected += credit_last_reader(memory)
                pending += filter(is_due, reversed(affected))
        return list(order)

    def _is_on_demand(self, step: int) -> bool:
        """Whether it is made from nothing, or from ops that are."""
        return not self._reads[step] and all(not self._needs[need] for need in self._needs[step])
