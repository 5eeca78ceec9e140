"""Numbers the ops of a function, so that a lifetime is a range of positions.

Invariant: control moves to a lower position only within a `Loop`, and loops nest. So a value is
live at most from its definition to its last use, or to the end of the outermost loop that holds
that use and not the definition, or to the end of a task that the use is in.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import takewhile
from typing import cast

from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.scopes import SCOPES
from xdsl_bufferization.analysis.tasks import Completions, may_outlast_its_op
from xdsl_bufferization.interfaces.control import Jump, LoopModel, RegionModel
from xdsl_bufferization.interfaces.data import AllocationModel, Model
from xdsl_bufferization.ir.control_flow import Dominators, reachable_blocks, successors
from xdsl_bufferization.ir.raw import ops_of
from xdsl_bufferization.ir.tree import ancestors, block_of
from xdsl_bufferization.models.lookup import model_of

_SEARCH_LIMIT = 64

_SPACING = 1 << 30
"""Between the positions of neighbours, so that there is room for ops that move or come later."""
_SPACING_OF_LATER_OPS = 1 << 16


class Repetition(Enum):
    ONCE = auto()
    """At most."""
    SEQUENTIAL = auto()
    PARALLEL = auto()


@dataclass(eq=False, slots=True)
class Loop:
    """Code that may run again: the positions above `start`, up to and with `end`."""

    start: int
    end: int
    parent: "Loop | None"
    op: Operation | None
    """The op whose regions repeat, or `None` for a cycle of branches."""
    parallel: bool
    """Also true of the regions of any op that has no `RegionModel`."""
    first_block: Block | None = None
    """For a cycle of branches, the block that the backward jumps go to."""
    under_parallel: bool = False
    """It is parallel, or within a loop that is."""


def repetition(op: Operation, model: Model | None) -> Repetition:
    """How the regions of `op` run. Nothing is assumed of those of an unknown op."""
    if isinstance(model, LoopModel):
        return Repetition.PARALLEL if model.is_parallel(op) else Repetition.SEQUENTIAL
    return Repetition.ONCE if isinstance(model, RegionModel) else Repetition.PARALLEL


class ProgramOrder:
    """Positions for the body of a function or module, without the functions within it.

    Any other `scope`, such as a loop, is numbered as if it were a function's only op.
    """

    def __init__(self, scope: Operation, with_unreachable: bool = True) -> None:
        self.ops: list[Operation] = []
        """In order, each op before those in its regions."""
        self.models: list[Model | None] = []
        """The model of each of `ops`."""
        self.position: dict[Operation | Block, int] = {}
        self.loop_of: dict[Block, Loop | None] = {}
        """The innermost loop around each block. Its keys are all the blocks, in order."""
        self.loops: list[Loop] = []
        self.unreachable: list[Block] = []
        """Blocks that no branch reaches. They come last in their region, if at all."""
        self._ends: dict[Operation, int] = {}
        self._dominators: dict[Region, Dominators] = {}
        self._with_unreachable = with_unreachable
        self.last = 0
        self._under_parallel = False
        self._scope = scope
        self.tasks: list[Operation] = []
        """The ops whose work may outlast them."""
        if type(scope) in SCOPES or scope.parent is None:
            for region in scope.regions:
                self._number_region(region, None)
        else:
            outer = takewhile(lambda op: type(op) not in SCOPES, ancestors(scope))
            kinds = [repetition(op, model_of(op)) for op in outer]
            self._under_parallel = Repetition.PARALLEL in kinds
            self.loop_of[scope.parent] = None
            self._number_op(scope, None)

    def _open_loop(self, parent: Loop | None, op: Operation | None, parallel: bool) -> Loop:
        loop = Loop(self.last, self.last, parent, op, parallel)
        loop.under_parallel = parallel or (
            parent.under_parallel if parent else self._under_parallel
        )
        self.loops.append(loop)
        return loop

    def _number_region(self, region: Region, loop: Loop | None) -> None:
        blocks = reachable_blocks(region)
        if region.first_block is region.last_block:
            for block in blocks:
                self._number_block(block, loop)
            return
        number = {block: i for i, block in enumerate(blocks)}
        latest = {s: i for i, b in enumerate(blocks) for s in successors(b) if number[s] <= i}
        # An open cycle closes at its last backward jump, but not before those within it.
        open_until: list[int] = []
        for i, block in enumerate(blocks):
            if block in latest:
                self.last += _SPACING
                loop = self._open_loop(loop, None, False)
                loop.first_block = block
                open_until.append(latest[block])
            self._number_block(block, loop)
            while open_until and open_until[-1] <= i:
                assert loop is not None
                open_until.pop()
                self.last += _SPACING
                loop.end, loop = self.last, loop.parent
        for block in region.blocks:
            if block not in number:
                self.unreachable.append(block)
                # What an unknown op does with its blocks, only it knows.
                if self._with_unreachable or (loop and loop.op is region.parent and loop.parallel):
                    self._number_block(block, loop)

    def _number_block(self, block: Block, loop: Loop | None) -> None:
        self.last += _SPACING
        self.position[block] = self.last
        self.loop_of[block] = loop
        for op in ops_of(block):
            self._number_op(op, loop)

    def _number_op(self, op: Operation, loop: Loop | None) -> None:
        self.last += _SPACING
        self.position[op] = self.last
        self.ops.append(op)
        self.models.append(model := model_of(op))
        if (op.regions or model is not None) and may_outlast_its_op(op, model):
            self.tasks.append(op)
        if not op.regions or type(op) in SCOPES:
            return
        inner = loop
        if (kind := repetition(op, model)) is not Repetition.ONCE:
            inner = self._open_loop(loop, op, kind is Repetition.PARALLEL)
        for region in op.regions:
            self._number_region(region, inner)
        self.last += _SPACING
        self._ends[op] = self.last
        if inner is not loop and inner is not None:
            inner.end = self.last

    @property
    def left_out(self) -> list[Block]:
        """The unreachable blocks that have no position."""
        return [block for block in self.unreachable if block not in self.position]

    def end(self, op: Operation) -> int:
        """Where `op` has finished: after its regions."""
        return self._ends[op] if op in self._ends else self.position[op]

    def end_of(self, block: Block) -> int:
        return self.end(block.last_op) if block.last_op else self.position[block]

    def defined_at(self, value: SSAValue) -> int:
        """A value from outside the scope is defined at 0."""
        owner = value.owner
        return self._ends.get(cast(Operation, owner)) or self.position.get(owner, 0)

    def is_backward(self, jump: Jump) -> bool:
        """Whether it goes to a next iteration."""
        return jump.target is not None and self.position[jump.target] < self.position[jump.op]

    def loop_around(self, op: Operation) -> Loop | None:
        return self.loop_of[cast(Block, op.parent)]

    def outermost_loop(self, op: Operation, after: int) -> Loop | None:
        """The outermost loop around `op` that does not hold the position `after`."""
        found, loop = None, self.loop_around(op)
        while loop is not None and loop.start >= after:
            found, loop = loop, loop.parent
        return found

    def needed_until(self, user: Operation, defined_at: int) -> int:
        """The last position at which `user` may still need a value defined at `defined_at`."""
        loop = self.outermost_loop(user, defined_at)
        until = self.position[user] if loop is None else loop.end
        return max(until, self.task_end(user, defined_at)) if self.tasks else until

    def task_end(self, user: Operation, defined_at: int) -> int:
        """Until where `user` may go on using a value because it is, or is in, a task. Else 0.

        It is beyond `last` if the task may outlast the scope.
        """
        end = 0
        for op in (user, *ancestors(user)):
            if self.position.get(op, 0) <= defined_at:
                break
            if op in self._task_ends:
                end = max(end, self._task_ends[op])
        return end

    @cached_property
    def _task_ends(self) -> dict[Operation, int]:
        ends: dict[Operation, int] = {}
        completions = Completions()
        for task in self.tasks:
            done = completions.of(task)
            if done is not None and done in self.position:
                ends[task] = self.end(done)
            else:
                ends[task] = self.last if done is self._scope else self.last + 1
        return ends

    def has_room_before(self, anchor: Operation) -> bool:
        """Whether some hundred more ops can get positions right before `anchor`."""
        return self.position[anchor] - self._end_of_previous(anchor) > 1 << 10

    def insert(self, ops: Sequence[Operation]) -> None:
        """Gives positions to ops without regions that have just been put side by side somewhere.

        `self.ops` does not change.
        """
        if not ops:
            return
        low, high = self._end_of_previous(ops[0]), self.position[cast(Operation, ops[-1].next_op)]
        step = min((high - low) // (len(ops) + 1), _SPACING_OF_LATER_OPS)
        for number, op in enumerate(ops, 1):
            self.position[op] = low + number * step

    def insert_preheader(self, block: Block, header: Block) -> None:
        """Numbers a new block of one branch, which is now the only way into a cycle."""
        cycle = cast(Loop, self.loop_of[header])
        self.position[block] = cycle.start - _SPACING // 2
        self.position[cast(Operation, block.last_op)] = cycle.start - 1
        self.loop_of[block] = cycle.parent

    def _end_of_previous(self, op: Operation) -> int:
        """Ops that were inserted with no position are passed over."""
        previous = op.prev_op
        while previous is not None and previous not in self.position:
            previous = previous.prev_op
        return self.end(previous) if previous else self.position.get(block_of(op), 0)

    def dominators(self, region: Region) -> Dominators:
        if region not in self._dominators:
            self._dominators[region] = Dominators(region)
        return self._dominators[region]

    def is_available(self, value: SSAValue, op: Operation) -> bool:
        """Whether an op right before `op` may use `value`."""
        home = block_of(value)
        block = op.parent
        while block is not None and block.parent is not home.parent:
            block = block.parent_block()
        if block is None or self.defined_at(value) >= self.position[op]:
            return False
        return block is home or self.dominators(cast(Region, home.parent)).dominates(home, block)

    def are_exclusive(self, first: Operation, second: Operation) -> bool:
        """Whether `second`, at a higher position, can follow `first` only by going round a loop.

        The answer is `False` where that would take long to find out.
        """
        if first.parent is second.parent:
            return False
        holders: dict[Region | None, Block] = {}
        owners: dict[Operation | None, Region | None] = {}
        block = first.parent
        while block is not None:
            holders[block.parent] = block
            owners[block.parent_op()] = block.parent
            block = block.parent_block()
        block = second.parent
        while block is not None and block.parent not in holders:
            if (owner := block.parent_op()) in owners:
                branch = cast(Operation, owner)
                return repetition(branch, model_of(branch)) is Repetition.ONCE
            block = block.parent_block()
        return block is not None and not self._may_reach(holders[block.parent], block)

    def _may_reach(self, start: Block, goal: Block) -> bool:
        if start is goal:
            return True
        home, limit = self.loop_of[start], self.position[goal]
        seen, pending = {start}, [start]
        while pending:
            block = pending.pop()
            if block is goal or len(seen) > _SEARCH_LIMIT:
                return True
            for successor in successors(block):
                # Past the goal, only a cycle that started after `start` can lead back to it.
                ahead = self.position[successor] <= limit or self.loop_of[successor] is not home
                if ahead and successor not in seen:
                    seen.add(successor)
                    pending.append(successor)
        return False


def allocations_in(order: ProgramOrder) -> list[tuple[Operation, AllocationModel]]:
    pairs = zip(order.ops, order.models, strict=True)
    return [(op, model) for op, model in pairs if isinstance(model, AllocationModel)]
