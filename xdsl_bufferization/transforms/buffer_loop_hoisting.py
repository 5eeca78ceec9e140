"""`buffer-loop-hoisting`: moves allocations out of sequential loops.

Invariant: when a loop goes round, a buffer made in it survives only in a value that is handed
backwards, or through an escape. Without either, each iteration's buffer is dead before the next is
made, and one allocation serves them all. Leaving through the loop's results does no harm.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, cast

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.buffer_flow import BufferFlow, escapes
from xdsl_bufferization.analysis.order import Loop, scope_of
from xdsl_bufferization.compat.nesting import PROMISED_DEPTH
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import successors_of
from xdsl_bufferization.dialects import cf
from xdsl_bufferization.interfaces import Access, Jump
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern
from xdsl_bufferization.transforms.moving_allocations import (
    Mover,
    allocates_past_entry,
    allocations_in,
    clamp_sizes,
    flows_in,
)

__all__ = ["BufferLoopHoistingPass", "HoistAllocationsFromLoops"]


class Hoist(NamedTuple):
    """`allocation` goes right before `loop`."""

    allocation: Operation
    loop: Loop
    certain: bool
    """It ran at least once whenever the loop did."""
    unconditional: bool
    """Only loops stood between its old place and its new one."""


class LoopHoisting:
    """Plans hoists in one function, and then carries them out.

    With `into_parallel_bodies`, even a buffer that a loop hands on is hoisted where a parallel
    loop surrounds that loop. It stays in the parallel loop's body.
    """

    def __init__(self, flow: BufferFlow, into_parallel_bodies: bool = False) -> None:
        self._flow, self._order, self._mover = flow, flow.order, Mover(flow.order)
        self._into_parallel_bodies = into_parallel_bodies
        self._pinned = flow.reaching(lambda use: escapes(use) or Access.INVARIANT in use.access)
        self._first_free: dict[SSAValue, int] = {}
        seen: set[SSAValue] = set()
        frees = [use for use in flow.uses if Access.FREE in use.access]
        for use in sorted(frees, key=lambda use: use.position):
            self._first_free |= dict.fromkeys(flow.upstream([use.value], seen), use.position)

        # A loop of regions is known by its op, and a cycle of branches by its first block.
        self._jumps: dict[Operation | Block | None, list[Jump]] = {}
        for jump in flow.aliases.jumps:
            if successors_of(jump.op):
                key = jump.target
            else:
                key = jump.op if jump.op.regions else jump.op.parent_op()
            self._jumps.setdefault(key, []).append(jump)
        self._handed_on: dict[tuple[Loop, bool], set[SSAValue]] = {}
        self._depth: dict[Loop | None, int] = {None: 0}
        self._under_parallel: set[Loop | None] = set()
        for loop in self._order.loops:
            self._depth[loop] = self._depth[loop.parent] + 1
            # An unknown op right in a module is taken for a function.
            in_module = loop.op is not None and type(loop.op.parent_op()) is ModuleOp
            if loop.parent in self._under_parallel or (loop.parallel and not in_module):
                self._under_parallel.add(loop)

    def plan(self, allocation: Operation, on_stack: bool, limit: int = 0) -> Hoist | None:
        """The furthest that `allocation` can go, among the loops that start after `limit`."""
        order, buffer = self._order, allocation.results[0]
        loop = order.loop_around(allocation)
        if loop is None or buffer in self._pinned or self._depth[loop] > 2 * PROMISED_DEPTH:
            return None
        ready, freed_at = self._mover.ready_at(allocation), self._first_free.get(buffer)
        best: Hoist | None = None
        inner, block = allocation, allocation.parent
        certain = unconditional = True
        while loop is not None and max(ready, limit + 1) <= loop.start:
            region = loop.op.parent_region() if loop.op else cast(Block, loop.first_block).parent
            if loop.parallel or not self._mover.may_leave(inner, region):
                break
            if loop.op is not None:
                starts = [jump.target for jump in self._jumps[loop.op] if jump.op is loop.op]
                certain &= starts == [block]
                unconditional &= inner.parent_op() is loop.op
            elif self._is_entered_by(cast(Block, loop.first_block), inner):
                certain &= block is loop.first_block
                unconditional &= inner.parent_region() is cast(Block, loop.first_block).parent
            else:
                loop = loop.parent
                continue
            if freed_at is not None and (freed_at <= loop.end or not certain):
                break
            if buffer in self._handed_on_by(loop, backwards=True) or (
                on_stack and not unconditional
            ):
                break
            wary = on_stack or (loop in self._under_parallel and not self._into_parallel_bodies)
            if wary and buffer in self._handed_on_by(loop, backwards=False):
                break
            best = Hoist(allocation, loop, certain, unconditional)
            inner = loop.op or cast(Operation, cast(Block, loop.first_block).first_op)
            block, loop = loop.op and loop.op.parent, loop.parent
        return best

    def _is_entered_by(self, header: Block, op: Operation) -> bool:
        """A block may lie among those of a cycle without being a part of it."""
        region, block = cast(Region, header.parent), cast(Block, op.parent)
        while block.parent is not region:
            block = cast(Block, block.parent_block())
        return self._order.dominators(region).dominates(header, block)

    def _handed_on_by(self, loop: Loop, backwards: bool) -> set[SSAValue]:
        """The roots in `loop` that its jumps hand backwards, or else that they hand on at all."""
        if (loop, backwards) not in self._handed_on:
            order = self._order
            values = [
                value
                for jump in self._jumps.get(loop.op or loop.first_block, ())
                if not backwards
                or (jump.target and order.position[jump.target] < order.position[jump.op])
                for value in jump.values
                if is_buffer(value)
            ]
            inside = range(loop.start + 1, loop.end)
            found = self._flow.upstream(values, admits=lambda v: order.defined_at(v) in inside)
            self._handed_on[loop, backwards] = set(found)
        return self._handed_on[loop, backwards]

    def carry_out(self, hoists: Iterable[Hoist]) -> None:
        anchors: dict[Loop, Operation] = {}
        ordered = sorted(hoists, key=lambda hoist: hoist.loop.start)
        for allocation, loop, _, _ in ordered:
            if loop not in anchors:
                anchors[loop] = loop.op or self._preheader(cast(Block, loop.first_block))
            self._mover.move(allocation, anchors[loop], loop.start)
        for hoist in ordered:
            if not hoist.certain:
                clamp_sizes(hoist.allocation, trust_arguments=hoist.unconditional)

    def _preheader(self, header: Block) -> Operation:
        """A branch that is the only way into the cycle at `header`, made where there is none."""
        position = self._order.position
        entries = [use for use in header.uses if position[use.operation] < position[header]]
        if len(entries) == 1 and type(entries[0].operation) is cf.BranchOp:
            return entries[0].operation
        block = Block(arg_types=header.arg_types)
        block.add_op(branch := cf.BranchOp(header, *block.args))
        branch.location = entries[0].operation.location
        cast(Region, header.parent).insert_block_before(block, header)
        for use in entries:
            use.operation.successors[use.index] = block
        return branch

    def run(self, targets: Container[Operation] | None = None) -> bool:
        """Hoists all that can be without leaving `targets`, and tells whether that was anything."""
        hoists: list[Hoist] = []
        for op, model in allocations_in(self._order):
            around = [] if targets is None else [o for o in _ancestors(op) if o in targets]
            if targets is None or around:
                limit = self._order.position[around[-1]] if around else 0
                if hoist := self.plan(op, model.on_stack(op), limit):
                    hoists.append(hoist)
        self.carry_out(hoists)
        return bool(hoists)


def _ancestors(op: Operation) -> Iterator[Operation]:
    while (parent := op.parent_op()) is not None:
        yield (op := parent)


def hoist_within(*targets: Operation) -> bool:
    """Hoists out of the loops in each target, which may be any op, and moves nothing out of it."""
    by_scope: dict[Operation, set[Operation]] = {}
    for target in targets:
        by_scope.setdefault(scope_of(target), set()).add(target)
    changed = False
    for scope, inner in by_scope.items():
        for flow in flows_in(scope, allocates_past_entry):
            if scope in inner or flow.aliases.scope is scope:
                changed |= LoopHoisting(flow).run(None if scope in inner else inner)
    return changed


def hoist_temporaries(module: ModuleOp) -> None:
    """The stage of `bufferize`."""
    for flow in flows_in(module, allocates_past_entry):
        LoopHoisting(flow, into_parallel_bodies=True).run()


class HoistAllocationsFromLoops(ModulePattern):
    """Moves each allocation out of as many sequential loops as is safe."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        return hoist_within(module)


@dataclass(frozen=True)
class BufferLoopHoistingPass(BufferPass):
    """Moves allocations out of sequential loops, where one buffer can serve all iterations."""

    name = "buffer-loop-hoisting"

    def run(self, ctx: Context, module: ModuleOp) -> None:
        HoistAllocationsFromLoops().rewrite_module(module)
