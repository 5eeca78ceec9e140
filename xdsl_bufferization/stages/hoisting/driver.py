"""Runs loop hoisting on as much of a function as it must see.

An outermost loop is enough where no buffer can leave it. Loops with buffer results, and all that
may stand in a cycle of branches, are hoisted from together with their function.
"""

import functools
from collections.abc import Container
from typing import cast

from xdsl.ir import Operation

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.carried_buffers import CarriedAllocations, KeptAddresses
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.analysis.order import Repetition, repetition
from xdsl_bufferization.analysis.scopes import SCOPES, allocates_past_entry, nested_ops
from xdsl_bufferization.interfaces.data import AllocationModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.tree import ancestors
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.rewriting.buffer_sets import make_buffer_sets
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.sweep_cache import SweepCache
from xdsl_bufferization.stages.hoisting.loops import LoopHoisting


def _is_sequential_loop(op: Operation) -> bool:
    return bool(op.regions) and repetition(op, model_of(op)) is Repetition.SEQUENTIAL


def is_self_contained_loop(op: Operation) -> bool:
    if not _is_sequential_loop(op) or any(map(is_buffer, op.results)):
        return False
    inner = op
    while type(inner) not in SCOPES and (region := inner.parent_region()) is not None:
        inner = cast(Operation, region.parent)
        if region.first_block is not region.last_block or _is_sequential_loop(inner):
            return False
    return op.parent is not None


def _allocates(op: Operation) -> bool:
    return bool(op.results) and isinstance(model_of(op), AllocationModel)


def hoist_from_loop(loop: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
    if any(map(_allocates, nested_ops(loop))):
        LoopHoisting(cache.aliases_with_callees(loop).of(loop), rewriter).run()


def hoist_from_other_loops(scope: Operation, cache: SweepCache, rewriter: IRRewriter) -> None:
    """Those of a function that are not self-contained."""
    is_unit = functools.cache(is_self_contained_loop)
    entry = scope.regions[0].first_block
    candidates = {
        op
        for op in nested_ops(scope)
        if op.parent is not entry and _allocates(op) and not any(map(is_unit, ancestors(op)))
    }
    if candidates:
        aliases = cache.aliases_with_callees(scope).of(scope)
        LoopHoisting(aliases, rewriter).run(lambda op: 0 if op in candidates else None)


def hoist_within(
    targets: Container[Operation], scope: Operation, cache: SweepCache, rewriter: IRRewriter
) -> None:
    """Hoists out of the loops in those ops of `scope` that are `targets`, but not out of these."""
    aliases = cache.aliases_with_callees(scope).of(scope)

    def start_of_outermost_target(allocation: Operation) -> int | None:
        around = [op for op in ancestors(allocation) if op in targets]
        return aliases.order.position.get(around[-1], 0) if around else None

    LoopHoisting(aliases, rewriter).run(start_of_outermost_target)


def hoist_temporaries(calls: CallGraph, rewriter: IRRewriter) -> None:
    """For `bufferize`: leaves no allocation in a sequential loop if it can help it."""
    if not (scopes := list(filter(allocates_past_entry, calls.scopes))):
        return
    module = ModuleAliases(calls)
    addresses = KeptAddresses(module)
    for scope in scopes:
        aliases = module.of(scope)
        LoopHoisting(aliases, rewriter, into_parallel_bodies=True).run()
        if any(map(allocation_model, Lifetimes(aliases).carried)):
            module.forget(scope)
            aliases = module.of(scope)
            make_buffer_sets(CarriedAllocations(aliases, addresses).plan(), aliases.order, rewriter)
