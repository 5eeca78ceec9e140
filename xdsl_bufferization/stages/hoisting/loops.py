"""Moves allocations out of sequential loops.

Invariant: when a loop goes round, a buffer made in it survives only in a value that is handed
backwards, or through an escape. Without either, each iteration's buffer is dead before the next is
made, and one allocation serves them all. Leaving through the loop's results does no harm.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple, cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.carried_buffers import lasting_escapes
from xdsl_bufferization.analysis.cycles import first_op_of, is_in_cycle
from xdsl_bufferization.analysis.escape import FREES, Escape
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.analysis.order import Loop, Repetition, allocations_in, repetition
from xdsl_bufferization.analysis.scopes import MODULES, SCOPES
from xdsl_bufferization.analysis.size_guards import SizeGuards
from xdsl_bufferization.interfaces.guards import Guard
from xdsl_bufferization.ir.nesting import PROMISED_DEPTH
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import ancestors
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.code_motion import guard_sizes, move_up
from xdsl_bufferization.rewriting.entrances import entrance_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter


class Hoist(NamedTuple):
    """`allocation` goes right before `loop`."""

    allocation: Operation
    loop: Loop
    guards: Sequence[Guard] | None
    """What keeps its sizes sane there. `None` if it ran whenever the loop did."""


class _Way(NamedTuple):
    """From an allocation out to some loop around it."""

    op: Operation
    """The allocation, or the last loop that it has left. A cycle is named by its first op."""
    block: Block | None
    """Where the allocation stands so far, unless that is before a cycle of branches."""
    always_runs: bool = True
    """It ran at least once whenever the loops so far did."""
    crosses_only_loops: bool = True


def _is_in_parallel_loop(loop: Loop) -> bool:
    """An unknown op right in a module is taken for a function of another dialect."""
    return loop.under_parallel and any(
        repetition(op, model_of(op)) is Repetition.PARALLEL
        for op in takewhile(lambda op: type(op) not in SCOPES, ancestors(first_op_of(loop)))
        if model_of(op) is not None or type(op.parent_op()) not in MODULES
    )


class LoopHoisting:
    """Plans hoists in one function, and then carries them out.

    With `into_parallel_bodies`, even a buffer that a loop hands on is hoisted where a parallel
    loop surrounds that loop. It stays in the parallel loop's body.
    """

    def __init__(
        self, aliases: Aliases, rewriter: IRRewriter, into_parallel_bodies: bool = False
    ) -> None:
        self._order, self._rewriter = aliases.order, rewriter
        self._lifetimes, self._motion = Lifetimes(aliases), CodeMotion(aliases.order)
        self._size_guards = SizeGuards(self._order, self._motion)
        self._into_parallel_bodies = into_parallel_bodies
        tolerated = FREES | {Escape.RETURNED}
        self._escaping = aliases.reaching(
            lambda use: bool(use.escapes) and not lasting_escapes(use) <= tolerated
        )
        self._first_free: dict[SSAValue, int] = {}
        seen: set[SSAValue] = set()
        for use in aliases.uses:
            if use.escapes & FREES:
                freed = aliases.flow.upstream([use.value], seen)
                self._first_free |= dict.fromkeys(freed, use.position)
        self._depth: dict[Loop | None, int] = {None: 0}
        for loop in self._order.loops:
            self._depth[loop] = self._depth[loop.parent] + 1

    def plan(self, allocation: Operation, on_stack: bool, limit: int = 0) -> Hoist | None:
        """The furthest that `allocation` can go, among the loops that start after `limit`."""
        buffer, loop = allocation.results[0], self._order.loop_around(allocation)
        # Someone may still hold the buffer of the iteration before.
        if loop is None or buffer in self._escaping or self._depth[loop] > 2 * PROMISED_DEPTH:
            return None
        earliest = max(self._motion.ready_at(operands_of(allocation)), limit + 1)
        way, best = _Way(allocation, allocation.parent), None
        while loop is not None and earliest <= loop.start:
            region = first_op_of(loop).parent_region()
            # The iterations of a parallel loop need their buffers at the same time.
            if loop.parallel or not self._motion.may_leave(way.op, region):
                break
            if (longer := self._past(loop, way)) is not None:
                way = longer
                if not self._one_buffer_serves(loop, buffer, way, on_stack):
                    break
                guards = None
                if not way.always_runs and (guards := self._guards_at(loop, allocation)) is None:
                    break
                best = Hoist(allocation, loop, guards)
            loop = loop.parent
        return best

    def _past(self, loop: Loop, way: _Way) -> _Way | None:
        """`way`, once it has left `loop` too. `None` if it only lies among a cycle's blocks."""
        if loop.op is not None:
            jumps = self._lifetimes.jumps_of(loop)
            always_runs = [jump.target for jump in jumps if jump.op is loop.op] == [way.block]
            op, block, is_direct = loop.op, loop.op.parent, way.op.parent_op() is loop.op
        else:
            header = cast(Block, loop.first_block)
            if not is_in_cycle(way.op, loop, self._order):
                return None
            always_runs = way.block is header
            op, block = first_op_of(loop), None
            is_direct = way.op.parent_region() is header.parent
        return _Way(
            op, block, way.always_runs and always_runs, way.crosses_only_loops and is_direct
        )

    def _one_buffer_serves(self, loop: Loop, buffer: SSAValue, way: _Way, on_stack: bool) -> bool:
        # A free in the loop would free the one buffer again and again. One after the loop would
        # miss it where the loop does not make it.
        freed_at = self._first_free.get(buffer)
        if freed_at is not None and (freed_at <= loop.end or not way.always_runs):
            return False
        # %old = iter_arg;  %new = memref.alloc();  ... reads %old, writes %new;  scf.yield %new
        if buffer in self._lifetimes.handed_on_by(loop, backwards=True):
            return False
        # A condition may be all that keeps a large buffer off the stack.
        if on_stack and not way.crosses_only_loops:
            return False
        # What leaves through the results may outlive its stack frame, or its parallel iteration.
        stays_in_loop = on_stack or (not self._into_parallel_bodies and _is_in_parallel_loop(loop))
        return not (stays_in_loop and buffer in self._lifetimes.handed_on_by(loop, backwards=False))

    def _guards_at(self, loop: Loop, allocation: Operation) -> Sequence[Guard] | None:
        if loop.op is not None:
            return self._size_guards.needed(allocation, loop.op)
        return () if self._size_guards.is_sane_at(allocation, first_op_of(loop)) else None

    def carry_out(self, hoists: Iterable[Hoist]) -> None:
        anchors: dict[Loop, Operation] = {}
        ordered = sorted(hoists, key=lambda hoist: hoist.loop.start)
        for allocation, loop, guards in ordered:
            if loop not in anchors:
                anchors[loop] = entrance_of(loop, self._order, self._rewriter)
            move_up(self._rewriter, self._order, allocation, anchors[loop])
            if guards is not None:
                guard_sizes(self._rewriter, self._order, allocation, guards)

    def run(self, limit_of: Callable[[Operation], int | None] = lambda _: 0) -> None:
        """Hoists each allocation as far as it can go, among the loops after its limit, if any."""
        hoists: list[Hoist] = []
        for op, model in allocations_in(self._order):
            limit = limit_of(op)
            if limit is not None and (hoist := self.plan(op, model.on_stack(op), limit)):
                hoists.append(hoist)
        self.carry_out(hoists)
