"""The stage of `bufferize` that gives a private function's result a destination in its caller."""

from typing import cast

from xdsl.dialects.builtin import MemRefType, UnitAttr
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning, returns_buffer
from xdsl_bufferization.analysis.calling_convention import DISTINCT
from xdsl_bufferization.analysis.layouts import fits_new_buffer
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.analysis.size_formulas import Formula, SizeFormulas
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator, BufferType
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.result_buffers import (
    ResultAllocation,
    allocate_before,
)
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import add_parameters, drop_results, pass_arguments
from xdsl_bufferization.stages.out_params.equivalent_results import drop_equivalent_results
from xdsl_bufferization.stages.out_params.hoisting import (
    HoistedResult,
    HoistPlanner,
    replace_allocations,
)
from xdsl_bufferization.stages.out_params.spares import give_spare_buffers

_Destinations = dict[int, tuple[HoistedResult, ResultAllocation]]


def give_results_destinations(calls: CallGraph, rewriter: IRRewriter, allocator: Allocator) -> None:
    """Adds no copy: a result that always is an argument goes, and one that always is a whole
    allocation is allocated by the caller. So is, in a loop, one that only may be.
    """
    if not any(returns_buffer(op) and not is_public(op) for op in calls.functions):
        return
    drop_equivalent_results(calls, rewriter)
    # What each caller has yet to replace. Callees come first, so an allocation rises as far as
    # it is returned.
    replacements: dict[Operation, dict[SSAValue, SSAValue]] = {op: {} for op in calls.scopes}
    for function in buffer_returning(calls):
        # Under recursion, each level would hold its destination during all the deeper ones.
        if not calls.is_internal(function) or function in calls.recursive:
            continue
        rewriter.replace_uses(replacements.pop(function))
        aliases = Aliases(function)
        plan = _plan(aliases, calls, allocator)
        if not plan or (served_by := _served_by(plan, aliases)) is None:
            continue
        destinations = [destination for _, destination in plan.values()]
        for index, parameter in add_parameters(
            rewriter, function, list(plan), {DISTINCT: UnitAttr()}
        ).items():
            replace_allocations(plan[index][0], parameter, rewriter)
        for call in calls.calls_to[function]:
            views = [made.view for made in allocate_before(rewriter, call, destinations, allocator)]
            pass_arguments(rewriter, call, views)
            view_for = dict(zip(plan, views, strict=True))
            for index, first in served_by.items():
                replacements[calls.caller[call]][call.results[index]] = view_for[first]
        drop_results(rewriter, function, calls.calls_to[function], served_by)
    for pending in replacements.values():
        rewriter.replace_uses(pending)
    give_spare_buffers(calls, rewriter, allocator)


def _plan(aliases: Aliases, calls: CallGraph, allocator: Allocator) -> _Destinations:
    function = cast(func.FuncOp, aliases.scope)
    planner, formulas = HoistPlanner(aliases, allocator, static=True, dynamic=True), None
    plan: _Destinations = {}
    for index, type_ in enumerate(function.function_type.outputs.data):
        if type(type_) is not MemRefType or not fits_new_buffer(type_):
            continue
        hoist = planner.plan(index)
        if not hoist.allocations or len(hoist.returns) < len(aliases.returns):
            continue
        if None in (sizes := BufferType.of(type_).shape):
            formulas = formulas or SizeFormulas(calls, [aliases])
            sizes = formulas.returned[function].get(index, sizes)
        if None not in sizes:
            plan[index] = (
                hoist,
                ResultAllocation(type_, cast(tuple[Formula], sizes), hoist.alignment),
            )
    return plan


def _served_by(plan: _Destinations, aliases: Aliases) -> dict[int, int] | None:
    """For each result that goes, the one whose destination it gets: itself, or one that it repeats.

    It is `None` if another result may show a destination, for that would have to be copied.
    """
    columns = list(zip(*map(operands_of, aliases.returns), strict=True))
    planned = {columns[index]: index for index in plan}
    groups = {aliases.group(value) for column in planned for value in column}
    served_by: dict[int, int] = {}
    for index, column in enumerate(columns):
        if column in planned:
            served_by[index] = planned[column]
        elif any(is_buffer(value) and aliases.group(value) in groups for value in column):
            return None
    return served_by
