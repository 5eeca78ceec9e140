"""Works out from a function's plan what its callers must know."""

from collections.abc import Sequence
from typing import cast

from xdsl_bufferization.analysis.calling_convention.ownership import (
    CallOwnership,
    OperandEffect,
    ResultOwnership,
    ReturnConvention,
    donated_results,
    owned_results,
    same_as_argument,
)
from xdsl_bufferization.analysis.frees import constant_truth, flag_results
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import BUFFER_TYPES
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.ownership.containers import SharedContents, opened_arguments
from xdsl_bufferization.stages.ownership.nodes import (
    ControlEdge,
    FlowGroup,
    OpStep,
    OwnershipRoot,
    RootFlow,
    sources_of,
    targets_of,
)
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership


def buffer_results(function: func.FuncOp) -> list[int]:
    outputs = function.function_type.outputs.data
    return [i for i, type_ in enumerate(outputs) if type(type_) in BUFFER_TYPES]


def summarize(function: func.FuncOp, plan: FunctionOwnership, with_stores: bool) -> CallOwnership:
    """Without `with_stores`, an argument that is stored in another counts as kept."""
    stores = _stores_among_arguments(plan) if with_stores else {}
    results = _cloned_results(function, plan) if plan.returns.clones else _results(function, plan)
    shifted = _roots_that_may_be_shifted(plan)
    for i, root in plan.graph.results.items():
        groups = [source.group for source in sources_of(root)]
        results[i] = results[i]._replace(
            shifted=root in shifted,
            filled=root in plan.contents and _is_filled(plan, plan.contents[root], stores),
            settled=any(group.done for group in groups),
            freed_by=next((group.freed_by for group in groups if group.freed_by), None),
        )
    changed = any(_returns_differently(plan, flow, results) for flow in plan.graph.returned)
    changed |= any(root.resolved.group.returned for root in plan.graph.stale)
    pairs = list(dict.fromkeys(stores.values()))
    return CallOwnership(_effects(function, plan, stores), results, pairs, changed)


def _roots_that_may_be_shifted(plan: FunctionOwnership) -> set[OwnershipRoot]:
    """Those that a `memref.view` may flow to."""
    flows = [flow for flow in plan.graph.flows if flow.value in plan.graph.shifted]
    return set(reachable([target for flow in flows for target in flow.targets], targets_of))


# Arguments

_Stores = dict[tuple[OpStep, OwnershipRoot], tuple[int, int]]


def _stores_among_arguments(plan: FunctionOwnership) -> _Stores:
    """A caller can follow these as it does its own stores."""
    graph, found = plan.graph, _Stores()
    for store in graph.stores:
        root = graph.root(store.value)
        stored, container = map(graph.argument_index, (root, store.container.resolved))
        if stored is not None and container is not None:
            found[store.step, root] = stored, container
    return found


def _effects(
    function: func.FuncOp, plan: FunctionOwnership, stores: _Stores
) -> list[OperandEffect]:
    graph = plan.graph
    effects = [OperandEffect.NONE] * len(function.function_type.inputs)

    def add(effect: OperandEffect, roots: Sequence[OwnershipRoot]) -> None:
        for i in graph.arguments_behind(root.resolved for root in roots):
            effects[i] |= effect

    releases = [(step, release) for step in graph.releasing for release in step.releases]
    add(OperandEffect.FREES, [one.root for _, one in releases if one.frees])
    kept = [one.root for step, one in releases if not one.frees and (step, one.root) not in stores]
    add(OperandEffect.KEEPS, kept)
    losses = [loss for loss in graph.losses if not loss.limit and not loss.root.resolved.group.done]
    add(OperandEffect.KEEPS, [loss.root for loss in losses if not loss.in_results])
    stored = {index for index, _ in stores.values()}
    for root in graph.blocks[0].arguments:
        index = cast(int, graph.argument_index(root))
        if (effects[index] or index in stored) and not plan.releases.is_surely_given_up(root):
            effects[index] |= OperandEffect.SOMETIMES

    in_results = [loss.root for loss in losses if loss.in_results]
    add(OperandEffect.LINGERS | OperandEffect.IN_RESULTS, in_results)
    # A send may be started in one helper and waited for in another.
    lingering = [
        root
        for step, root, _ in graph.lingering
        if step.op.results or isinstance(model_of(step.op), CallModel)
    ]
    add(OperandEffect.LINGERS, [root for root in lingering if not root.resolved.group.done])

    for i in opened_arguments(graph):
        effects[i] |= OperandEffect.OPENS
    for shared in dict.fromkeys(plan.contents.values()):
        if shared.is_emptied:
            effect = OperandEffect.EMPTIES
        else:
            effect = OperandEffect.FILLS if _is_filled(plan, shared, stores) else OperandEffect.NONE
        for i in shared.arguments:
            effects[i] |= effect
    return effects


def _is_filled(plan: FunctionOwnership, shared: SharedContents, stores: _Stores) -> bool:
    """Whether the function leaves a buffer in these containers that someone must free."""
    graph = plan.graph
    roots = [(store.step, graph.root(store.value)) for store in shared.stores]
    left = [root for step, root in roots if (step, root) not in stores]
    left = [root for root in left if not plan.releases.is_surely_freed(root)]
    may_be_on_heap = any(r.tracked or r.group.done for r in left) or graph.arguments_behind(left)
    return bool(shared.filling_calls or may_be_on_heap) and not shared.is_emptied


# Results


def _returns_differently(
    plan: FunctionOwnership, flow: RootFlow, results: dict[int, ResultOwnership]
) -> bool:
    if plan.returns.clones:
        return plan.may_need_clone(flow)
    if (place := results[flow.index].flag) is None:
        return False
    returned = operands_of(cast(ControlEdge, flow.edge).op)
    if place >= len(returned):
        return True
    known = flow.targets[0].flag
    is_same = known is None or constant_truth(returned[place]) is known
    return not flow.source.group.done and not is_same


def _cloned_results(function: func.FuncOp, plan: FunctionOwnership) -> dict[int, ResultOwnership]:
    roots, donated = plan.graph.results, donated_results(function, buffer_results(function))
    sharing = _sharing(plan) if plan.returns is ReturnConvention.OWNED else []
    results = owned_results(buffer_results(function), sharing)
    for i, root in roots.items():
        if i in donated:
            results[i] = same_as_argument(donated[i])
        elif i in plan.lent:
            results[i] = _as_it_is(plan, root, ())
        elif results[i].siblings and (twin := _twin(root, roots)) is not None:
            results[i] = ResultOwnership(False, siblings=(twin,), exact=True)
    return results


def _results(function: func.FuncOp, plan: FunctionOwnership) -> dict[int, ResultOwnership]:
    """Those of a function that clones nothing. New flags come after all that it returns now."""
    roots, flags = plan.graph.results, flag_results(function)
    index = {root: i for i, root in roots.items()}
    any_done = any(flow.source.group.done for flow in plan.graph.returned)
    sharing = {i: members for members in (_sharing(plan) if any_done else []) for i in members}
    results: dict[int, ResultOwnership] = {}
    next_flag = len(function.function_type.outputs)
    for i in buffer_results(function):
        result, needs_flag = ResultOwnership(), plan.returns is ReturnConvention.FLAGGED
        if root := roots.get(i):
            siblings = [index[other] for other in plan.liveness.members(root.borrows_from)]
            if root.flag is not True and any(source.group.done for source in sources_of(root)):
                siblings = [other for other in sharing[i] if other != i]
            result = _as_it_is(plan, root, tuple(siblings))
            # A later run takes a result with no flag, if it may be ours, to be owned.
            looks_owned = any(flow.source.tracked and flow.is_first for flow in root.sources)
            needs_flag |= root.flag is None or (root.flag is False and looks_owned)
        if i in flags:
            result = result._replace(flag=flags[i])
        elif needs_flag:
            result, next_flag = result._replace(flag=next_flag), next_flag + 1
        results[i] = result
    return results


def _as_it_is(
    plan: FunctionOwnership, root: OwnershipRoot, siblings: tuple[int, ...]
) -> ResultOwnership:
    """A result that is not cloned."""
    sources = list(dict.fromkeys(sources_of(root)))
    arguments = tuple(plan.graph.arguments_behind(sources)) if root.flag is not True else ()
    return ResultOwnership(
        owned=root.flag,
        arguments=arguments,
        siblings=siblings,
        exact=len(sources) == len(arguments) == 1 and not sources[0].sources,
        foreign=any(source.foreign for source in sources) and root.flag is not True,
    )


def _sharing(plan: FunctionOwnership) -> list[list[int]]:
    """The sets of results that may be one allocation."""
    roots = {i: root for i, root in plan.graph.results.items() if i not in plan.lent}
    groups = {i: [source.group for source in sources_of(root)] for i, root in roots.items()}
    shared = {g for i, root in roots.items() for g in groups[i] if root.borrows_from or g.done}
    results_of: dict[FlowGroup, list[int]] = {group: [] for group in shared}
    for i in roots:
        for group in groups[i]:
            if group in shared:
                results_of[group].append(i)

    def neighbours(i: int) -> list[int]:
        return [other for group in groups[i] for other in results_of.pop(group, ())]

    found: list[list[int]] = []
    seen: set[int] = set()
    for first in roots:
        if first not in seen:
            found.append(sorted(reachable([first], neighbours)))
            seen.update(found[-1])
    return found


def _twin(root: OwnershipRoot, roots: dict[int, OwnershipRoot]) -> int | None:
    """The earlier result that always is the same allocation as `root`, without a clone."""
    firsts = {flow.edge.first_flow[flow.source].index for flow in root.sources if flow.edge}
    if len(firsts) > 1 or any(source.foreign for source in sources_of(root)):
        return None
    return None if roots[twin := firsts.pop()] is root else twin
