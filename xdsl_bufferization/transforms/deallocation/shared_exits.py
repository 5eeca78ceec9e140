"""Lets many edges to one place share their frees, as `goto cleanup` does in C.

Without that, N early exits from code with N live buffers would need N * N frees.
"""

from collections.abc import Callable
from typing import cast

from xdsl.ir import Block, Operation, Region

from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet, count, difference, union
from xdsl_bufferization.analysis.ownership.conventions import Plan
from xdsl_bufferization.analysis.ownership.graph import Body, Edge
from xdsl_bufferization.compat.raw_ir import operands_of, successors_of
from xdsl_bufferization.dialects import cf
from xdsl_bufferization.transforms.module_pattern import Erase

_MANY_BUFFERS = 8
_MANY_EDGES = 4


class SharedExits:
    def __init__(self, plan: Plan) -> None:
        self._sets = plan.liveness.sets
        branches = [edge for edge in plan.scan.edges if edge.successor is not None]
        self._is_needed = sum(count(e.dying) > _MANY_BUFFERS for e in branches) > _MANY_EDGES
        self._postponed: dict[Body, NumberSet] = {}
        self._exits: dict[Block | Region, list[tuple[NumberSet, Edge]]] = {}

    def take_frees(self, body: Body, edge: Edge, target: Body | None) -> NumberSet:
        """The roots dying on `edge` that `build` will free. Ask for the blocks in their order."""
        if not self._is_needed or not (target or body.predecessors) or edge.after:
            return EMPTY
        plain = edge.dying
        for root in (*edge.holder, *edge.heirs):
            plain = difference(plain, self._sets.only(root.number))
        postponed = self._postponed.pop(body, EMPTY)
        if not postponed and count(plain) <= _MANY_BUFFERS:
            return EMPTY
        frees = union(plain, postponed)
        if target and len(target.predecessors) == len(target.edges) == 1:
            self._postponed[target] = frees
        else:
            place = target.block if target else cast(Region, body.block.parent)
            self._exits.setdefault(place, []).append((frees, edge))
        return plain

    def ladders(self) -> list[tuple[Edge, NumberSet, Edge | None]]:
        """Each edge, what it frees itself, and the earlier edge whose frees it then shares."""
        rungs: list[tuple[Edge, NumberSet, Edge | None]] = []
        for exits in self._exits.values():
            freed, below = EMPTY, None
            for frees, edge in sorted(exits, key=lambda entry: count(entry[0])):
                if difference(freed, frees):
                    freed, below = EMPTY, None
                rungs.append((edge, difference(frees, freed), below))
                freed, below = frees, edge
        return rungs

    def build(self, free: Callable[[Operation, NumberSet], None], erase: Erase) -> None:
        """Call it when the edges hand on all that they will. `free` inserts before an op."""
        blocks: dict[Edge | None, Block] = {}
        for edge, frees, below in self.ladders():
            op = edge.op
            target = None if edge.successor is None else successors_of(op)[edge.successor]
            block = (
                blocks[below] if below and not frees else _add_rung(op, target, blocks.get(below))
            )
            blocks[edge] = block
            if frees:
                free(cast(Operation, block.last_op), frees)
            if edge.successor is not None:
                op.successors[edge.successor] = block
            else:
                cast(Block, op.parent).add_op(branch := cf.BranchOp(block, *operands_of(op)))
                branch.location = op.location
                erase(op)


def _add_rung(op: Operation, target: Block | None, below: Block | None) -> Block:
    """A block that passes its arguments to `below`, or else does with them what `op` does."""
    block = Block(arg_types=target.arg_types if target else op.operand_types)
    cast(Region, op.parent_region()).add_block(block)
    if onward := below or target:
        last = cf.BranchOp(onward, *block.args)
    else:
        last = op.clone()
        last.operands = block.args
    last.location = op.location
    block.add_op(last)
    return block
