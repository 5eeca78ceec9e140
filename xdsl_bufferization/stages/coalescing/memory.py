"""When each piece of a function's memory is read and written, kept true while buffers merge.

Invariant: two touches that may meet in memory are on one `Timeline`.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Container, Sequence
from itertools import accumulate, pairwise

from xdsl.ir import Operation, SSAValue
from xdsl.traits import IsTerminator, is_side_effect_free

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.sizes import static_bytes
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Access
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.stages.coalescing.places import Place, Places
from xdsl_bufferization.stages.coalescing.timeline import POSITION, Timeline, Touch

_TOLERATED = frozenset((Escape.RETURNED, Escape.STORED, Escape.ADDRESS, Escape.ADDRESS_COMPARED))
"""Memory that others can reach may still be a host: all of it shares one timeline. Memory that is
freed, or promised not to change, may not, since a guest would live longer or write it.
"""


def is_pinned(group: Group) -> bool:
    """Whether it must keep its memory to itself, and so takes part in no merge."""
    return group.in_task or not group.escapes <= _TOLERATED


_UNKNOWN_BYTES = 1 << 64


class Memory:
    def __init__(self, aliases: Aliases, is_shared: Container[SSAValue]) -> None:
        """`is_shared` holds the roots that are not new, and that others may reach in other ways."""
        self.aliases, self.order = aliases, aliases.order
        self.places = Places()
        self.timeline: dict[SSAValue, Timeline] = {}
        """For each root."""
        self.private: set[SSAValue] = set()
        """Roots whose memory is reached through them and their views alone."""
        self.new: set[SSAValue] = set()
        """Roots that are new memory, which nothing frees or captures."""
        self.returned: set[SSAValue] = set()
        self.pinned: set[SSAValue] = set()
        self._alone_until: dict[SSAValue, int] = {}
        """For an allocation that is handed on: the position from which another root may be it."""
        shared: list[Group] = []
        for group in aliases.groups:
            if not group.is_in_sight or any(root in is_shared for root in group.roots):
                shared.append(group)
            else:
                self._record([group], [])
                if len(group.roots) == 1:
                    self.private.add(group.roots[0])
            if is_pinned(group):
                self.pinned.update(group.roots)
            elif group.is_in_sight:
                self.new.update(group.allocations)
                for root, following in pairwise(group.roots):
                    if allocation_model(root):
                        self._alone_until[root] = self.order.defined_at(following)
            if group.results:
                self.returned.update(group.roots)
        if shared:
            self._record(shared, self._unknown_touches())
            # A task may touch any of this memory, under any name, for as long as it runs.
            if self.order.tasks:
                self.pinned.update(root for group in shared for root in group.roots)

    def _record(self, groups: Sequence[Group], touches: list[Touch]) -> None:
        timeline = Timeline(self.place_of)
        for group in groups:
            for root in group.roots:
                self.timeline[root] = timeline
            for op, index, _, access, position, _ in group.uses:
                if access is not Access.NONE or type(op) is func.ReturnOp:
                    writes = access is not Access.READ and access is not Access.NONE
                    touches.append(Touch(position, op, index, writes))
        for touch in sorted(touches, key=POSITION):
            timeline.add(touch)

    def _unknown_touches(self) -> list[Touch]:
        return [
            Touch(self.order.position[op], op, None, True)
            for op, model in zip(self.order.ops, self.order.models, strict=True)
            if isinstance(model, CallModel)
            or (model is None and not is_side_effect_free(op) and not op.has_trait(IsTerminator))
        ]

    def place_of(self, touch: Touch) -> Place | None:
        if touch.operand is None:
            return None
        value, model = operands_of(touch.op)[touch.operand], model_of(touch.op)
        place = self.places.of(value)
        part = model and model.part(touch.op, touch.operand)
        return place if part is None else self.places.within(place, value, part, value)

    def overlapping(self, place: Place, start: int, end: int) -> list[Touch] | None:
        """The touches from `start` to `end` that may meet `place`. `None` if they are too many."""
        root = place.root
        touches = self.timeline[root].overlapping(place, start, end)
        if touches is None or end >= self._alone_until.get(root, 0):
            return touches
        return [t for t in touches if (other := self.place_of(t)) and other.root is root]

    def is_last_use(self, root: SSAValue, op: Operation) -> bool:
        """Whether nothing touches `root` once `op` has started, not in a later iteration either."""
        touches = self.timeline[root].touches
        return (
            bool(touches)
            and touches[-1].op is op
            and root in self.private
            and self.order.outermost_loop(op, self.order.defined_at(root)) is None
        )

    def merge(self, guest: SSAValue, host: SSAValue) -> None:
        """Records that views of the root `host` have taken the place of the root `guest`."""
        self.places.forget(guest)
        moving, staying = self.timeline.pop(guest), self.timeline[host]
        if guest not in self.private:
            moving, staying = staying, moving
            self.timeline[host] = staying
            self.private.discard(host)
            staying.forget_places()
        for touch in moving.touches:
            staying.add(touch)
        if guest in self.returned:
            self.returned.add(host)


class DeathsOverTime:
    """The sizes of a function's new buffers, by the position of the last touch of each."""

    def __init__(self, memory: Memory) -> None:
        events = sorted(
            (timeline.touches[-1].position, static_bytes(root.type) or _UNKNOWN_BYTES)
            for root, timeline in memory.timeline.items()
            if root in memory.new and timeline.touches
        )
        self._positions = [position for position, _ in events]
        self._totals = list(accumulate((size for _, size in events), initial=0))

    def bytes_between(self, start: int, end: int) -> int:
        low, high = bisect_left(self._positions, start), bisect_right(self._positions, end)
        return self._totals[high] - self._totals[low]
