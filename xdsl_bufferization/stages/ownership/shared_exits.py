"""Lets many edges to one place share their frees, as `goto cleanup` does in C.

Without that, N early exits from code with N live buffers would need N * N frees.
"""

from collections.abc import Callable
from typing import cast

from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import BlockInsertPoint

from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet, count, difference, union
from xdsl_bufferization.dialects import cf
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.ownership.nodes import BlockBody, ControlEdge
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership

_MANY_BUFFERS = 8
_MANY_EDGES = 4


class SharedExits:
    def __init__(self, plan: FunctionOwnership) -> None:
        self._sets = plan.liveness.sets
        bodies = [
            body for body in plan.graph.bodies.values() if body.dominator or len(body.edges) > 1
        ]
        costly = [
            edge for body in bodies for edge, _ in body.edges if count(edge.dying) > _MANY_BUFFERS
        ]
        self._is_needed = len(costly) > _MANY_EDGES
        self._postponed: dict[BlockBody, NumberSet] = {}
        self._exits: dict[Block | Region, list[tuple[NumberSet, ControlEdge]]] = {}

    def take_frees(self, body: BlockBody, edge: ControlEdge, target: BlockBody | None) -> NumberSet:
        """The roots dying on `edge` that `build` will free. Ask for the blocks in their order."""
        if not self._is_needed or not (target or body.predecessors) or edge.after:
            return EMPTY
        plain = edge.dying
        for root in (*edge.first_flow, *edge.borrowers):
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

    def ladders(self) -> list[tuple[ControlEdge, NumberSet, ControlEdge | None]]:
        """Each edge, what it frees itself, and the earlier edge whose frees it then shares."""
        rungs: list[tuple[ControlEdge, NumberSet, ControlEdge | None]] = []
        for exits in self._exits.values():
            freed, below = EMPTY, None
            for frees, edge in sorted(exits, key=lambda entry: count(entry[0])):
                if difference(freed, frees):
                    freed, below = EMPTY, None
                rungs.append((edge, difference(frees, freed), below))
                freed, below = frees, edge
        return rungs

    def build(self, free: Callable[[Operation, NumberSet], None], rewriter: IRRewriter) -> None:
        """Call it when the edges forward all that they will. `free` inserts before an op."""
        blocks: dict[ControlEdge | None, Block] = {}
        for edge, frees, below in self.ladders():
            op = edge.op
            target = None if edge.successor is None else successors_of(op)[edge.successor]
            block = (
                blocks[below]
                if below and not frees
                else _add_rung(rewriter, op, target, blocks.get(below))
            )
            blocks[edge] = block
            if frees:
                free(cast(Operation, block.last_op), frees)
            if edge.successor is not None:
                rewriter.set_successor(op, edge.successor, block)
            else:
                rewriter.builder(op).insert(cf.BranchOp(block, *operands_of(op)))
                rewriter.erase(op)


def _add_rung(
    rewriter: IRRewriter, op: Operation, target: Block | None, below: Block | None
) -> Block:
    """A block that passes its arguments to `below`, or else does with them what `op` does."""
    block = Block(arg_types=target.arg_types if target else op.operand_types)
    if onward := below or target:
        last = cf.BranchOp(onward, *block.args)
    else:
        last = op.clone()
        last.operands = block.args
    last.location = op.location
    block.add_op(last)
    rewriter.insert_block(block, BlockInsertPoint.at_end(cast(Region, op.parent_region())))
    return block
