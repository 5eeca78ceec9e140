"""The stage of `bufferize` that gives a private function's result a destination in its caller."""

from typing import cast

from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph, is_public, scopes_in
from xdsl_bufferization.analysis.size_formulas import Formula, SizeFormulas
from xdsl_bufferization.compat.raw_ir import operands_of, replace_values
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator, BufferType
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.transforms.buffer_results_to_out_params._callers import (
    Destination,
    allocate_before,
)
from xdsl_bufferization.transforms.buffer_results_to_out_params._hoisting import (
    Hoist,
    HoistPlanner,
    replace_allocations,
)
from xdsl_bufferization.transforms.drop_equivalent_buffer_results import drop_equivalent_results
from xdsl_bufferization.transforms.layouts import fits_new_buffer
from xdsl_bufferization.transforms.signatures import (
    add_parameters,
    buffer_returning,
    drop_results,
    pass_arguments,
    returns_buffer,
)

_Plan = dict[int, tuple[Hoist, Destination]]


def give_results_destinations(module: ModuleOp, allocator: Allocator) -> None:
    """Adds no copy: a result that always is an argument goes, and one that always is a whole
    allocation is allocated by the caller.
    """
    if not any(returns_buffer(op) and not is_public(op) for op in scopes_in(module)):
        return
    calls = CallGraph(module)
    drop_equivalent_results(calls, Rewriter.erase_op)
    # What each caller has yet to replace. Callees come first, so an allocation rises as far as
    # it is returned.
    replacements: dict[Operation, dict[SSAValue, SSAValue]] = {op: {} for op in calls.scopes}
    for function in buffer_returning(calls):
        # Under recursion, each level would hold its destination during all the deeper ones.
        if not calls.is_internal(function) or function in calls.recursive:
            continue
        replace_values(replacements.pop(function))
        aliases = Aliases(function)
        plan = _plan(aliases, calls)
        if not plan or (served_by := _served_by(plan, aliases)) is None:
            continue
        destinations = [destination for _, destination in plan.values()]
        for index, parameter in add_parameters(function, list(plan), {}).items():
            replace_allocations(plan[index][0], parameter, Rewriter.erase_op)
        for call in calls.calls_to[function]:
            views = [made.view for made in allocate_before(call, destinations, allocator)]
            pass_arguments(call, views)
            view_for = dict(zip(plan, views, strict=True))
            for index, first in served_by.items():
                replacements[calls.caller[call]][call.results[index]] = view_for[first]
        drop_results(function, calls.calls_to[function], served_by, Rewriter.erase_op)
    for pending in replacements.values():
        replace_values(pending)


def _plan(aliases: Aliases, calls: CallGraph) -> _Plan:
    function = cast(func.FuncOp, aliases.scope)
    planner, formulas = HoistPlanner(aliases, static=True, dynamic=True), None
    plan: _Plan = {}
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
            plan[index] = hoist, Destination(type_, cast(tuple[Formula], sizes), hoist.alignment)
    return plan


def _served_by(plan: _Plan, aliases: Aliases) -> dict[int, int] | None:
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
