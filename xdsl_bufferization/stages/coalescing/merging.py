"""Removes copies and temporaries by giving their source and their target the same memory.

A copy or an elementwise op joins two buffers. One of them, the guest, is an allocation, and moves
into the place of the other, the host. Invariant: while the guest is in use, nothing else writes
that place, and whatever else reads it finds the same contents as before.

Three sweeps do it. The first, backward, moves the sources of copies into their targets. The second,
forward, moves new outputs over inputs that die. The third, backward, moves such a whole chain into
the output of its last op. Chains grow from one end, so a buffer moves at most once in a sweep.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.availability import is_independent_of_memory, ops_to_move
from xdsl_bufferization.analysis.live_bytes import Profile
from xdsl_bufferization.analysis.sizes import Sizes, static_bytes
from xdsl_bufferization.analysis.stand_ins import StandIns
from xdsl_bufferization.interfaces import (
    Allocator,
    CopyModel,
    DestinationModel,
)
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import fill_value
from xdsl_bufferization.rewriting.code_motion import make_available
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.coalescing.elementwise import MOST_INPUTS, Elementwise
from xdsl_bufferization.stages.coalescing.memory import DeathsOverTime, Memory
from xdsl_bufferization.stages.coalescing.parameters import Parameters
from xdsl_bufferization.stages.coalescing.places import Place
from xdsl_bufferization.stages.coalescing.substitution import Substitution
from xdsl_bufferization.stages.coalescing.timeline import Touch

_JOINING = (DestinationModel, CallModel)
_MOST_TRIES = 8
"""How many hosts are tried for one guest. Each try looks at all its uses."""
_USUAL_GAIN, _LEAST_GAIN = 3, 0.25
"""A copy is kept if it takes so many times its own bytes off the peak."""


class Merger:
    def __init__(
        self,
        memory: Memory,
        elementwise: Elementwise,
        parameters: Parameters,
        rewriter: IRRewriter,
        allocator: Allocator,
        peak_first: bool,
    ) -> None:
        self._rewriter, self._peak_first = rewriter, peak_first
        self._memory = memory
        self._sizes = Sizes()
        self._tries = Counter[SSAValue]()
        self._written: set[SSAValue] = set()
        self._call_takes = parameters.takes
        self._places = memory.places
        self._elementwise = elementwise
        self._stand_ins = StandIns(memory.aliases, allocator)
        order = memory.order
        self._joins = [
            (op, isinstance(model, CopyModel))
            for op, model in zip(order.ops, order.models, strict=True)
            if isinstance(model, _JOINING) and sum(map(is_buffer, operands_of(op))) > 1
        ]

    def move_sources_of_copies(self) -> bool:
        """The first sweep alone. Tells whether anything changed."""
        changed = False
        for op, is_copy in reversed(self._joins):
            if is_copy and (self._is_idle(op) or self._source_into_target(op, 0, 1, is_copy=True)):
                self._erase_copy(op)
                changed = True
        return changed

    def run(self) -> None:
        self.move_sources_of_copies()
        for op, is_copy in self._joins:
            if not is_copy:
                self._outputs_over_inputs(op)
            elif op.parent and (self._is_idle(op) or self._target_into_source(op)):
                self._erase_copy(op)
        for op, is_copy in reversed(self._joins):
            if not is_copy:
                self._inputs_into_outputs(op)
            elif op.parent and self._is_idle(op):
                self._erase_copy(op)

    def _is_idle(self, copy: Operation) -> bool:
        source, target = operands_of(copy)[:2]
        return self._places.of(source) == self._places.of(target)

    def _erase_copy(self, copy: Operation) -> None:
        position = self._memory.order.position[copy]
        timeline = self._memory.timeline[self._places.of(operands_of(copy)[0]).root]
        timeline.remove(Touch(position, copy, 0, False))
        timeline.remove(Touch(position, copy, 1, True))
        self._rewriter.erase(copy)

    def _dying_inputs(self, op: Operation) -> list[int]:
        """The operands that are all of a new buffer which `op` is the last to touch, oldest first.

        Going on in the oldest gives few long lifetimes and many short ones, which pack best.
        """
        memory = self._memory
        found = [
            (memory.timeline[place.root].touches[0].position, index)
            for index, value in enumerate(operands_of(op))
            if is_buffer(value)
            and (place := self._places.of(value)).is_whole
            and place.root in memory.new
            and memory.is_last_use(place.root, op)
        ]
        return [index for _, index in sorted(found)]

    def _reads_in_place(self, reads: Sequence[Touch] | None, place: Place, write: Touch) -> bool:
        """Whether the output that `write` sets may lie at `place`, for all that `reads` need."""
        return (
            reads is not None
            and all(self._memory.place_of(read) == place for read in reads)
            and self._elementwise.runs_in_place(reads, write)
        )

    def _may_overwrite(self, op: Operation, source: int, output: int) -> bool:
        """Whether `op` does nothing with the dying input `source` that forbids writing over it."""
        place, position = self._places.of(operands_of(op)[source]), self._memory.order.position[op]
        reads = self._memory.timeline[place.root].between(position, position)
        is_read = reads is not None and any(read.operand == source for read in reads)
        return is_read and self._reads_in_place(reads, place, Touch(position, op, output, True))

    # Compute a value where it is going.

    def _inputs_into_outputs(self, op: Operation) -> None:
        """Builds dying inputs in the outputs, so that they need no memory of their own."""
        if not (inputs := self._dying_inputs(op)):
            return
        for output in self._elementwise.outputs(op):
            if not is_buffer(target := operands_of(op)[output]):
                continue
            host = self._places.of(target).root
            for source in inputs[:MOST_INPUTS]:
                guest = self._places.of(operands_of(op)[source]).root
                if (
                    guest is not host
                    and self._memory.is_last_use(guest, op)
                    and self._keeps_peak(guest, host)
                    and self._may_overwrite(op, source, output)
                    and self._source_into_target(op, source, output, is_copy=False)
                ):
                    inputs.remove(source)
                    break

    def _keeps_peak(self, guest: SSAValue, host: SSAValue) -> bool:
        """Whether the host may exist from the guest's start on.

        Now both exist at once when the host is made. That moment needs at least as much as any
        moment would then, if what dies in between is no larger than the guest.
        """
        memory = self._memory
        start, made = memory.timeline[guest].touches[0].position, memory.order.defined_at(host)
        return made < start or self._deaths.bytes_between(start, made) <= (
            static_bytes(guest.type) or -1
        )

    @cached_property
    def _deaths(self) -> DeathsOverTime:
        return DeathsOverTime(self._memory)

    @cached_property
    def _live_bytes(self) -> Profile:
        """Of the static buffers, as they are when this is first asked for."""
        memory = self._memory
        return Profile(
            [
                (timeline.touches[0].position, timeline.touches[-1].position, (size,))
                for root, timeline in memory.timeline.items()
                if root in memory.new and timeline.touches and (size := static_bytes(root.type))
            ]
        )

    def _keeps_host_alive(self, guest: SSAValue, host: SSAValue) -> bool:
        """Whether the guest is needed after a much larger host, at a time when the rest of that
        host would raise the peak.

        %padded = pad %a;  use %padded;  ... large temporaries ...;  use %a
        """
        memory = self._memory
        small, large = static_bytes(guest.type), static_bytes(host.type)
        if host not in memory.new or small is None or large is None:
            return False
        if large - small < small * (_LEAST_GAIN if self._peak_first else _USUAL_GAIN):
            return False
        host_end, guest_end = (memory.timeline[r].touches[-1].position for r in (host, guest))
        rest_of_host = (host_end + 1, guest_end, (large - small,))
        return host_end < guest_end and not self._live_bytes.has_room_for(rest_of_host)

    def _source_into_target(self, op: Operation, source: int, output: int, is_copy: bool) -> bool:
        """Makes the operand `source` of `op` a guest of its operand `output`, if that is safe."""
        memory, block = self._memory, block_of(op)
        value, target = operands_of(op)[source], operands_of(op)[output]
        shown, place = self._places.of(value), self._places.of(target)
        guest = shown.root
        # The guest's other parts would have nowhere to go.
        if not shown.is_whole or place.unknown is not None:
            return False
        if not self._may_move(guest, target, op, written=True):
            return False
        # Under another name, or in the caller, it would be needed as a buffer of its own.
        if guest not in memory.private or guest in memory.returned:
            return False
        # memref.copy %guest, %host;  memref.store %x, %host[%i];  memref.load %guest[%i]
        if is_copy and not self._stay_equal(guest, place, op):
            return False
        if self._keeps_host_alive(guest, place.root):
            return False
        self._tries[guest] += 1
        if self._tries[guest] > _MOST_TRIES:
            return False
        first_use = min(
            (use.operation for use in guest.uses), key=memory.order.position.__getitem__
        )
        anchor = cast(Operation, block.find_ancestor_op_in_block(first_use))
        # linalg.transpose ins(%host) outs(%guest);  memref.copy %guest, %host
        if (fills := self._fills_in_the_way(guest, place, anchor, op, output)) is None:
            return False
        # The host must exist by the time that the guest is first written.
        if (moves := self._moves_before(anchor, target, fills, guest)) is None:
            return False
        substitution = Substitution(
            cast(OpResult, guest), value, target, self._sizes, self._call_takes
        )
        # Some user of the guest may not take the host's layout.
        if not substitution.is_possible:
            return False
        self._put_before(anchor, moves, substitution, op)
        for fill in fills:
            memory.timeline[place.root].remove(fill)
            memory.timeline[place.root].add(fill._replace(position=memory.order.position[fill.op]))
        self._merge(guest, place.root, substitution)
        return True

    def _put_before(
        self,
        anchor: Operation,
        moves: list[Operation],
        substitution: Substitution,
        cause: Operation,
    ) -> None:
        for view in substitution.views:
            view.location = cause.location
        make_available(self._rewriter, self._memory.order, [*moves, *substitution.views], anchor)

    def _merge(self, guest: SSAValue, root: SSAValue, substitution: Substitution) -> None:
        self._stand_ins.note_replacement(guest, root)
        substitution.apply(self._rewriter)
        self._memory.merge(guest, root)

    def _may_move(self, guest: SSAValue, host: SSAValue, op: Operation, written: bool) -> bool:
        """The guest must be new each time that `op` runs."""
        memory, place = self._memory, self._places.of(host)
        return (
            guest in memory.new
            and guest is not place.root
            and place.root not in memory.pinned
            and guest.owner.parent is op.parent
            and self._stand_ins.may_stand_in(host, place.root, guest, written)
        )

    def _stay_equal(self, guest: SSAValue, place: Place, copy: Operation) -> bool:
        """Whether neither side of `copy` changes for as long as the guest is still read."""
        memory = self._memory
        timeline, position = memory.timeline[guest], memory.order.position[copy]
        last = block_of(copy).find_ancestor_op_in_block(timeline.touches[-1].op)
        if last is None or timeline.last_write > position:
            return False
        host = memory.timeline[place.root]
        if last is copy or host.last_write <= position:
            return True
        touches = host.overlapping(place, position, memory.order.end(last))
        return touches is not None and not any(t.writes and t.op is not copy for t in touches)

    def _fills_in_the_way(
        self, guest: SSAValue, place: Place, anchor: Operation, op: Operation, output: int
    ) -> list[Touch] | None:
        """The fills that must move above `anchor` to leave `place` to the guest until `op`.

        `None` if something else needs the place in that time.
        """
        memory = self._memory
        first = memory.timeline[guest].touches[0]
        producer = cast(Operation, block_of(op).find_ancestor_op_in_block(first.op))
        touches = memory.overlapping(place, memory.order.position[producer], memory.order.end(op))
        if touches is None or producer is op:
            return None
        touches = [touch for touch in touches if touch.op is not op or touch.operand != output]
        reads = [touch for touch in touches if touch.op is producer]
        if reads and not self._starts_in_place(guest, first, place, reads):
            return None
        fills = touches[len(reads) :]
        for count, fill in enumerate(fills):
            filled = memory.place_of(fill)
            if filled is None or fill.op.parent is not op.parent or fill_value(fill.op) is None:
                return None
            # It passes nothing that it overlaps, but for the fills that move along with it.
            passed = memory.overlapping(filled, memory.order.position[anchor], fill.position)
            if passed is None or any(touch not in fills[: count + 1] for touch in passed):
                return None
        return fills

    def _starts_in_place(
        self, guest: SSAValue, first: Touch, place: Place, reads: Sequence[Touch]
    ) -> bool:
        """Whether the guest's first op computes all of it, element by element, from `place`."""
        memory = self._memory
        return (
            memory.timeline[guest].between(first.position, memory.order.end(first.op)) == [first]
            and memory.place_of(first) == Place(guest)
            and self._elementwise.sets_all(first)
            and self._reads_in_place(reads, place, first)
        )

    def _moves_before(
        self, anchor: Operation, target: SSAValue, fills: Sequence[Touch], guest: SSAValue
    ) -> list[Operation] | None:
        """In order, the ops that have to move for `target` and `fills` to come before `anchor`."""
        order, fill_ops = self._memory.order, list(dict.fromkeys(fill.op for fill in fills))
        needed = [target, *(value for op in fill_ops for value in operands_of(op))]
        needed += [value for op in fill_ops if (value := fill_value(op))]
        moves = ops_to_move(order, needed, anchor, is_independent_of_memory)
        if moves is None or not order.has_room_before(anchor):
            return None
        if guest in needed or any(guest in (*operands_of(op), *op.results) for op in moves):
            return None
        return sorted([*moves, *fill_ops], key=order.position.__getitem__)

    # Write over what dies.

    def _outputs_over_inputs(self, op: Operation) -> None:
        if not (inputs := self._dying_inputs(op)):
            return
        for output in self._elementwise.outputs(op):
            if not self._is_first_use(op, output):
                continue
            for source in inputs[:MOST_INPUTS]:
                if self._may_overwrite(op, source, output) and self._take_over(op, source, output):
                    inputs.remove(source)
                    break

    def _is_first_use(self, op: Operation, output: int) -> bool:
        memory, guest = self._memory, operands_of(op)[output]
        if guest not in memory.new or guest in self._written:
            return False
        self._written.add(guest)
        end = memory.order.end(op)
        return sum(memory.order.position[use.operation] <= end for use in guest.uses) == 1

    def _take_over(self, op: Operation, source: int, output: int) -> bool:
        """Gives the new output the memory of a dying input, and all that goes with owning it."""
        memory = self._memory
        host = self._places.of(operands_of(op)[source]).root
        return memory.is_last_use(host, op) and self._replace_output(op, source, output)

    def _replace_output(
        self, op: Operation, source: int, output: int, written: bool = True
    ) -> bool:
        value, guest = operands_of(op)[source], operands_of(op)[output]
        place = self._places.of(value)
        if not self._may_move(guest, value, op, written):
            return False
        substitution = Substitution(
            cast(OpResult, guest), guest, value, self._sizes, self._call_takes
        )
        if not substitution.is_possible:
            return False
        self._put_before(op, [], substitution, op)
        self._merge(guest, place.root, substitution)
        return True

    def _target_into_source(self, copy: Operation) -> bool:
        """Drops a new copy whose source dies, or stays equal to it for as long as it is read."""
        memory = self._memory
        if not self._is_first_use(copy, 1):
            return False
        if 0 in self._dying_inputs(copy):
            return self._replace_output(copy, 0, 1)
        source, guest = operands_of(copy)[:2]
        place = self._places.of(source)
        if guest not in memory.private or guest in memory.returned:
            return False
        if place.root in memory.new and not place.is_whole:
            # A small part must not keep a large buffer alive.
            host_end, guest_end = (memory.timeline[r].touches[-1] for r in (place.root, guest))
            if host_end.position < guest_end.position:
                return False
        return self._stay_equal(guest, place, copy) and self._replace_output(
            copy, 0, 1, written=False
        )
