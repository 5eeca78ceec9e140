"""Finds the frees of arguments that are better left to the callers.

    func.func private @finish(%b: memref<f32>, %release: i1) {
      scf.if %release { memref.dealloc %b }     // does the caller still own its buffer?

Ownership moves into a call only if the callee surely frees the buffer. Where that depends on the
path, the callee's frees go instead, and the callers free the buffers as they do any other. That
needs callers that own what they pass. If there are others too, the first kind gets a private
version of the callee.
"""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.dialects import bufferization, func
from xdsl_bufferization.interfaces.data import FreeModel, GlobalModel
from xdsl_bufferization.ir.graphs import components, reachable
from xdsl_bufferization.models.lookup import is_stack_allocation, model_of
from xdsl_bufferization.stages.ownership.conventions import UnitOwnership
from xdsl_bufferization.stages.ownership.nodes import (
    OpStep,
    OwnershipRoot,
    RootKind,
    sources_of,
    targets_of,
)
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership


class VersionsWithoutFrees(NamedTuple):
    functions: list[func.FuncOp]
    frees: list[Operation]
    """Those of the functions' frees that their copies do without."""
    calls: list[Operation]
    """The calls that go to the copies."""


def frees_for_callers(unit: UnitOwnership) -> list[Operation]:
    """Functions that free each other's buffers lose those frees together, or not at all."""
    frees: list[Operation] = []
    for family in _families(unit):
        steps = {plan: _handing_over(plan) for plan in family}
        if all(_is_plain(step) for plan in family for step in steps[plan]):
            continue
        if all(_may_change(plan, steps[plan], unit.calls) for plan in family):
            frees += [step.op for plan in family for step in steps[plan] if _only_frees(step)]
    return frees


def versions_without_frees(unit: UnitOwnership) -> VersionsWithoutFrees | None:
    """What would leave no call in doubt. `None` if there is no such call, or no such way."""
    calls, doubtful = unit.calls, list[Operation]()
    for plan in unit.plans.values():
        steps = [step for step in doubtful_steps(plan) if step.op in calls.callee]
        if not _could_free_itself(plan, steps, owns_arguments=False):
            return None
        doubtful += [step.op for step in steps]

    def passing_on(function: func.FuncOp) -> list[OpStep]:
        return _freeing_arguments(unit.plans[function]) if function in unit.plans else []

    def consumers(function: func.FuncOp) -> list[func.FuncOp]:
        return [calls.callee[step.op] for step in passing_on(function) if step.op in calls.callee]

    functions = reachable((calls.callee[call] for call in doubtful), consumers)
    frees: list[Operation] = []
    for function in functions:
        steps = passing_on(function)
        if not all(_only_frees(step) or step.op in calls.callee for step in steps):
            return None
        if not has_body(function) or not _could_free_itself(unit.plans[function], steps, True):
            return None
        frees += [step.op for step in steps if _only_frees(step)]
    return VersionsWithoutFrees(functions, frees, doubtful) if frees else None


def doubtful_steps(plan: FunctionOwnership) -> Iterator[OpStep]:
    """The ops that may or may not take over a buffer that we would have to free otherwise."""
    for step in plan.graph.releasing:
        roots = [one.root for one in step.releases if one.sometimes and one.root.tracked]
        lenders = [lender for root in roots for lender in plan.liveness.members(root.borrows_from)]
        if any(root.may_be_ours for root in roots + lenders):
            yield step


def _families(unit: UnitOwnership) -> list[list[FunctionOwnership]]:
    """The sets of several functions that free each other's buffers."""
    ties: dict[Operation, list[Operation]] = {}
    for function, plan in unit.plans.items():
        for step in plan.graph.releasing:
            callee = unit.calls.callee.get(step.op)
            if callee is not None and callee in unit.plans and _freed_by(step):
                ties.setdefault(function, []).append(callee)
                ties.setdefault(callee, []).append(function)
    return [[unit.plans[op] for op in family] for family in components(ties, ties.__getitem__)]


def _freed_by(step: OpStep) -> list[OwnershipRoot]:
    return [release.root for release in step.releases if release.frees]


def _only_frees(step: OpStep) -> bool:
    return isinstance(model_of(step.op), FreeModel) or type(step.op) is bufferization.DeallocOp


def _freeing_arguments(plan: FunctionOwnership) -> list[OpStep]:
    may_be_arguments = set(reachable(plan.graph.blocks[0].arguments, targets_of))
    return [s for s in plan.graph.releasing if not may_be_arguments.isdisjoint(_freed_by(s))]


def _handing_over(plan: FunctionOwnership) -> list[OpStep]:
    """The steps that give a buffer to be freed by other code, or free a caller's."""
    consuming = [step for step in plan.graph.releasing if _freed_by(step) and not _only_frees(step)]
    return list(dict.fromkeys(consuming + _freeing_arguments(plan)))


def _is_plain(step: OpStep) -> bool:
    """Whether it frees its buffers whenever they are defined, with no flag needed."""
    for release in step.releases:
        root = release.root
        if not release.is_sure or root.sources or root.body.block is not step.op.parent:
            return False
        if root.tracked and root.group.manual:
            return False
    return True


def _may_change(plan: FunctionOwnership, steps: list[OpStep], calls: CallGraph) -> bool:
    if not all(_only_frees(step) or step.op in calls.callee for step in steps):
        return False
    return _could_free_itself(plan, steps, calls.is_internal(plan.graph.function))


def _could_free_itself(plan: FunctionOwnership, steps: list[OpStep], owns_arguments: bool) -> bool:
    """Whether deallocation would free all that `steps` do, here or in the function's callers."""
    graph = plan.graph
    if not steps:
        return True
    out_of_sight = {loss.root.resolved.group for loss in graph.losses}
    out_of_sight.update(r.root.group for s in graph.releasing for r in s.releases if not r.frees)
    lent = {root.contents for root in graph.roots}
    for _, container, loaded in graph.loads:
        shared = plan.contents[container.resolved]
        if container.resolved.contents and not (shared.stores or shared.filling_calls):
            lent.add(loaded)
    for root in reachable((root for step in steps for root in _freed_by(step)), sources_of):
        if root.group.done or root.group in out_of_sight:
            return False
        if root in lent or root.kind in (RootKind.NEW, RootKind.MERGE):
            continue
        if graph.argument_index(root) is not None:
            is_followed = owns_arguments
        elif known := graph.call_results.get(root):
            is_followed = not known.foreign or bool(known.arguments)
        else:
            is_followed = _is_never_freed(root)
        if not is_followed:
            return False
    return True


def _is_never_freed(root: OwnershipRoot) -> bool:
    return is_stack_allocation(root.maker) or isinstance(model_of(root.maker), GlobalModel)
