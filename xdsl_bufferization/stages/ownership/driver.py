"""Deallocates a unit: the functions that calls join."""

from collections.abc import Sequence

from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention.ownership import ReturnConvention
from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.ownership.consumed_arguments import (
    doubtful_steps,
    frees_for_callers,
    versions_without_frees,
)
from xdsl_bufferization.stages.ownership.conventions import UnitOwnership
from xdsl_bufferization.stages.ownership.editor import FreeEditor
from xdsl_bufferization.stages.ownership.insertion import FreeInsertion, erase_free
from xdsl_bufferization.stages.ownership.private_versions import add_private_versions
from xdsl_bufferization.stages.ownership.refusals import refuse_what_cannot_be_freed
from xdsl_bufferization.stages.ownership.returns import add_flag_results
from xdsl_bufferization.stages.ownership.wide_branches import has_many_returns, join_returns


def insert_frees(
    calls: CallGraph,
    rewriter: IRRewriter,
    allocator: Allocator,
    external: ReturnConvention,
    internal: ReturnConvention,
    lower: bool,
) -> None:
    """See `UnitOwnership` and `FreeEditor` for the parameters.

    A refusal may come after changes to the functions of `calls`, which the caller must undo.
    """
    added: list[Operation] = []
    try:
        unit = UnitOwnership(calls, external, internal).plan_all()
        for prepare in _PREPARATIONS:
            if (new := prepare(unit, rewriter)) is not None:
                added += new
                changed = CallGraph(calls.symbols, [*calls.scopes, *added])
                unit = UnitOwnership(changed, external, internal).plan_all()
        refuse_what_cannot_be_freed(unit)
        for function, plan in unit.plans.items():
            if isinstance(function, func.FuncOp):
                add_flag_results(rewriter, function, plan, unit.calls.calls_to[function])
        editor = FreeEditor(rewriter, allocator, lower)
        for plan in unit.plans.values():
            FreeInsertion(plan, editor).run()
    except BufferizationError:
        for function in added:
            rewriter.erase(function)
        raise


# A first plan may show that the program must change before it can be deallocated. Each of these
# steps returns the functions that it adds, or `None` if it changes nothing.


def _leave_frees_to_callers(
    unit: UnitOwnership, rewriter: IRRewriter
) -> Sequence[Operation] | None:
    if not (frees := frees_for_callers(unit)):
        return None
    for free in frees:
        erase_free(free, rewriter)
    return []


def _call_directly(unit: UnitOwnership, rewriter: IRRewriter) -> Sequence[Operation] | None:
    """Only a direct call can go to a private version."""
    if not unit.lost_aliases and not any(any(doubtful_steps(p)) for p in unit.plans.values()):
        return None
    changed = False
    for op in [op for scope in unit.calls.scopes for op in nested_ops(scope)]:
        if isinstance(op, func.CallIndirectOp) and isinstance(op.callee.owner, func.ConstantOp):
            call = func.CallOp(op.callee.owner.value, op.arguments, op.result_types)
            pointer = op.callee
            rewriter.replace(op, rewriter.builder(op).insert(call).results)
            rewriter.erase_unused([pointer])
            changed = True
    return [] if changed else None


def _add_versions_without_frees(
    unit: UnitOwnership, rewriter: IRRewriter
) -> Sequence[Operation] | None:
    if (versions := versions_without_frees(unit)) is None:
        return None
    copy_of = add_private_versions(versions.functions, versions.calls, unit.calls, rewriter)
    for free in versions.frees:
        erase_free(copy_of[free], rewriter)
    return [copy_of[function] for function in versions.functions]


def _add_versions_without_clones(
    unit: UnitOwnership, rewriter: IRRewriter
) -> Sequence[Operation] | None:
    calls = unit.calls
    if not (functions := [op for op in unit.keep_aliases if not calls.is_internal(op)]):
        return None
    redirected = [call for function in functions for call in calls.calls_to[function]]
    copy_of = add_private_versions(functions, redirected, calls, rewriter)
    return [copy_of[function] for function in functions]


def _join_many_returns(unit: UnitOwnership, rewriter: IRRewriter) -> Sequence[Operation] | None:
    plans = [p for p in unit.plans.values() if p.has_wide_branch and has_many_returns(p.graph)]
    for plan in plans:
        join_returns(plan.graph.function, rewriter)
    return [] if plans else None


_PREPARATIONS = (
    _call_directly,
    _leave_frees_to_callers,
    _add_versions_without_frees,
    _add_versions_without_clones,
    _join_many_returns,
)
