"""Keeps the output linear where one branch has many ways, and many buffers are live at it.

    scf.index_switch %k
    case 0 { scf.yield %p0 }     // would free %p1, %p2, ...
    case 1 { scf.yield %p1 }     // would free %p0, %p2, ...

So those buffers stay alive, as lenders, until the ways have joined. There each is freed once.
"""

from xdsl.ir import Block, Operation
from xdsl.rewriter import BlockInsertPoint

from xdsl_bufferization.analysis.number_sets import EMPTY, count, difference, union
from xdsl_bufferization.dialects import cf, func
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.liveness import RootLiveness
from xdsl_bufferization.stages.ownership.nodes import BlockBody, OpStep, OwnershipRoot

_MANY = 8


def is_wide_op(step: OpStep) -> bool:
    return len(step.regions) > _MANY and len(step.entering) > _MANY


def hold_across_wide_branches(graph: OwnershipGraph, liveness: RootLiveness) -> bool:
    """Says whether there is any, so that liveness must be found again."""
    held: dict[BlockBody, list[OwnershipRoot]] = {}
    for body in graph.bodies.values():
        if len(body.edges) > _MANY:
            on_some, not_on_all = EMPTY, EMPTY
            for edge, _ in body.edges:
                on_some = union(on_some, edge.dying)
            for edge, _ in body.edges:
                not_on_all = union(not_on_all, difference(on_some, edge.dying))
            if count(not_on_all) > _MANY:
                held[body] = list(liveness.members(not_on_all))
    for body in graph.bodies.values():
        # One list is shared by all the ways, so that liveness looks at it once.
        if body.dominator is not None and (roots := held.get(body.dominator)):
            if len(body.predecessors) == 1:
                body.held_onward = body.held_onward + roots if body.held_onward else roots
            else:
                body.held += roots
    return bool(held)


def has_many_returns(graph: OwnershipGraph) -> bool:
    return sum(bool(edge.flows) for edge in graph.returns) > _MANY


def join_returns(function: Operation, rewriter: IRRewriter) -> None:
    """Ways that each end in a return never join, unless they get one return for all."""
    body = function.regions[0]
    returns = [block.last_op for block in body.blocks if isinstance(block.last_op, func.ReturnOp)]
    last = Block(arg_types=returns[0].operand_types)
    last.add_op(shared := func.ReturnOp(*last.args))
    shared.location = returns[0].location
    rewriter.insert_block(last, BlockInsertPoint.at_end(body))
    for op in returns:
        rewriter.builder(op).insert(cf.BranchOp(last, *operands_of(op)))
        rewriter.erase(op)
