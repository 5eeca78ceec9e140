"""Numbers the ops of a function, so that a lifetime is a range of positions.

Invariant: control moves to a lower position only within a `Loop`, and loops nest. So a value is
live at most from its definition to its last use, or to the end of the outermost loop that holds
that use and not the definition.
"""

from dataclasses import dataclass
from typing import cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.control_flow import Dominators, reachable_blocks, successors
from xdsl_bufferization.compat.raw_ir import ops_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.control import LoopModel, RegionModel
from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.interfaces.registry import model_of

SCOPES = frozenset[type]((func.FuncOp, ModuleOp))
"""Ops whose bodies are analyzed on their own."""

_SEARCH_LIMIT = 64


def scope_of(op: Operation) -> Operation:
    """The nearest function or module that is or holds `op`, or else the outermost op."""
    while type(op) not in SCOPES and (parent := op.parent_op()) is not None:
        op = parent
    return op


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


class ProgramOrder:
    """Positions for the body of a function or module, without the functions within it."""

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
        for region in scope.regions:
            self._number_region(region, None)

    def _open_loop(self, parent: Loop | None, op: Operation | None, parallel: bool) -> Loop:
        self.loops.append(Loop(self.last, self.last, parent, op, parallel))
        return self.loops[-1]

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
                self.last += 1
                loop = self._open_loop(loop, None, False)
                loop.first_block = block
                open_until.append(latest[block])
            self._number_block(block, loop)
            while open_until and open_until[-1] <= i:
                assert loop is not None
                open_until.pop()
                self.last += 1
                loop.end, loop = self.last, loop.parent
        for block in region.blocks:
            if block not in number:
                self.unreachable.append(block)
                # What an unknown op does with its blocks, only it knows.
                if self._with_unreachable or (loop and loop.op is region.parent and loop.parallel):
                    self._number_block(block, loop)

    def _number_block(self, block: Block, loop: Loop | None) -> None:
        self.last += 1
        self.position[block] = self.last
        self.loop_of[block] = loop
        for op in ops_of(block):
            self.last += 1
            self.position[op] = self.last
            self.ops.append(op)
            self.models.append(model := model_of(op))
            if op.regions and type(op) not in SCOPES:
                inner = loop
                if isinstance(model, LoopModel):
                    inner = self._open_loop(loop, op, model.is_parallel(op))
                elif not isinstance(model, RegionModel):
                    inner = self._open_loop(loop, op, True)
                for region in op.regions:
                    self._number_region(region, inner)
                self.last += 1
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

    def defined_at(self, value: SSAValue) -> int:
        """A value from outside the scope is defined at 0."""
        owner = value.owner
        return self._ends.get(cast(Operation, owner)) or self.position.get(owner, 0)

    def loop_around(self, op: Operation) -> Loop | None:
        return self.loop_of[cast(Block, op.parent)]

    def outermost_loop(self, op: Operation, after: int) -> Loop | None:
        """The outermost loop around `op` that does not hold the position `after`."""
        found, loop = None, self.loop_of[cast(Block, op.parent)]
        while loop is not None and loop.start >= after:
            found, loop = loop, loop.parent
        return found

    def needed_until(self, user: Operation, defined_at: int) -> int:
        """The last position at which `user` may still need a value defined at `defined_at`."""
        loop = self.outermost_loop(user, defined_at)
        return self.position[user] if loop is None else loop.end

    def dominators(self, region: Region) -> Dominators:
        if region not in self._dominators:
            self._dominators[region] = Dominators(region)
        return self._dominators[region]

    def is_available(self, value: SSAValue, op: Operation) -> bool:
        """Whether an op right before `op` may use `value`."""
        owner = value.owner
        home = owner if isinstance(owner, Block) else cast(Block, owner.parent)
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
                model = model_of(cast(Operation, owner))
                return isinstance(model, RegionModel) and not isinstance(model, LoopModel)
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
