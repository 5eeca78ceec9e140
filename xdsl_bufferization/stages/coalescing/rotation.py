"""Rewrites allocations into the members of a ring, which loops and branches hand on."""

from collections.abc import Collection, Sequence
from typing import cast

from xdsl.ir import Block, Operation, OpResult, SSAValue

from xdsl_bufferization.interfaces import Jump, LoopModel
from xdsl_bufferization.interfaces.control import ControlModel, landing
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.carried_values import (
    add_operands,
    add_receivers,
    remove_receivers,
)
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.coalescing.webs import MOST_BUFFERS, Web

RingOf = dict[Web, list[SSAValue]]
"""The buffers of each web by age, youngest first."""


class Rotation:
    """Uses change only in `finish`, so that until then the analysis stays true."""

    def __init__(self, rewriter: IRRewriter) -> None:
        self._rewriter = rewriter
        self._replacements: dict[SSAValue, SSAValue] = {}
        self._needless: dict[SSAValue, None] = {}
        self._rotating: dict[Operation, None] = {}

    def current(self, value: SSAValue) -> SSAValue:
        return self._replacements.get(value, value)

    def fix(self, buffer: SSAValue, values: Sequence[SSAValue], remove: bool) -> None:
        """Replaces values that are always `buffer`. With `remove`, nothing hands them on again."""
        self._replacements.update(dict.fromkeys(values, buffer))
        if remove:
            self._needless.update(dict.fromkeys(values))

    def rotate(self, op: Operation, rings: RingOf) -> RingOf:
        """Passes the rings through `op`, where each allocation takes the oldest buffer."""
        jumps, is_loop = _jumps(op), isinstance(model_of(op), LoopModel)
        handed_on = {op: rings}
        for region in op.regions:
            block = region.block
            inner = _receive(self._rewriter, block, rings) if is_loop else dict(rings)
            self._rotate_in(block, inner)
            handed_on[cast(Operation, block.last_op)] = inner
        additions = [
            (jump, [buffer for ring in handed_on[jump.op].values() for buffer in ring])
            for jump in jumps
            if is_loop or jump.target is None
        ]
        add_operands(self._rewriter, additions)
        self._rotating[op] = None
        return _receive(self._rewriter, op, rings)

    def _rotate_in(self, block: Block, rings: RingOf) -> None:
        steps: dict[Operation, list[tuple[Web, SSAValue | None]]] = {}
        for web in rings:
            for op, buffer in web.events.get(block, ()):
                steps.setdefault(op, []).append((web, buffer))
        position = next(iter(rings)).flows.order.position
        for op in sorted(steps, key=position.__getitem__):
            for web, buffer in steps[op]:
                if buffer is not None:
                    *younger, oldest = rings[web]
                    self._replacements[buffer] = oldest
                    rings[web] = [oldest, *younger]
            if nested := {web: rings[web] for web, buffer in steps[op] if buffer is None}:
                rings.update(self.rotate(op, nested))

    def finish(self, allocations: Collection[SSAValue]) -> None:
        self._rewriter.replace_uses(self._replacements)
        owners = dict.fromkeys(map(_defining_op, self._needless))
        for op in owners:
            if op.regions:
                remove_receivers(self._rewriter, _jumps(op), self._needless)
        replaced = [*map(_defining_op, allocations), *(op for op in owners if not op.regions)]
        for op in dict.fromkeys(replaced):
            self._rewriter.erase(op)
        for op in self._rotating:
            # Twins in one region make twins in the next, and those of one age in the next older.
            for _ in range(MOST_BUFFERS * len(op.regions)):
                if not _merge_twins(op, self._rewriter):
                    break


def _jumps(op: Operation) -> Sequence[Jump]:
    return cast(ControlModel, model_of(op)).jumps(op)


def _defining_op(value: SSAValue) -> Operation:
    return value.op if isinstance(value, OpResult) else cast(Operation, value.owner.parent_op())


def _receive(rewriter: IRRewriter, place: Block | Operation, rings: RingOf) -> RingOf:
    types = [buffer.type for ring in rings.values() for buffer in ring]
    receivers = iter(add_receivers(rewriter, place, types))
    return {web: [next(receivers) for _ in ring] for web, ring in rings.items()}


def _merge_twins(op: Operation, rewriter: IRRewriter) -> bool:
    """Carries a buffer once where the state and a ring member always get the same values."""
    jumps = _jumps(op)
    sources: dict[SSAValue, list[object]] = {}
    for jump in jumps:
        place = landing(jump)
        for value, receiver in zip(jump.values, jump.receivers, strict=True):
            if is_buffer(receiver):
                sources.setdefault(receiver, [place, receiver.type]).append(value)
    first: dict[tuple[object, ...], SSAValue] = {}
    twins = {
        receiver: twin
        for receiver, key in sources.items()
        if (twin := first.setdefault(tuple(key), receiver)) is not receiver
    }
    rewriter.replace_uses(twins)
    remove_receivers(rewriter, jumps, twins)
    return bool(twins)
