"""Refuses a program in which some buffer could leak, or a result could lose its aliases."""

from itertools import takewhile

from xdsl.ir import Operation

from xdsl_bufferization.analysis.frees import MANUAL
from xdsl_bufferization.ir.errors import BufferizationError, describe, op_name
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.tree import ancestors, is_isolated
from xdsl_bufferization.stages.ownership.consumed_arguments import doubtful_steps
from xdsl_bufferization.stages.ownership.conventions import UnitOwnership
from xdsl_bufferization.stages.ownership.displacement import find_displacement
from xdsl_bufferization.stages.ownership.graph import WhyLost
from xdsl_bufferization.stages.ownership.identities import has_no_identity
from xdsl_bufferization.stages.ownership.nodes import OWNERS, OwnershipRoot, sources_of
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership

_BY_HAND = f"Free it in the program, and give the op that makes it the attribute '{MANUAL}'."
_BOUNDARIES = "Bufferize signatures too, with one-shot-bufferize{bufferize-function-boundaries}."


def refuse_what_cannot_be_freed(unit: UnitOwnership) -> None:
    for function, call in unit.lost_aliases.items():
        raise BufferizationError.at(
            call,
            f"may call @{function.sym_name.data}, which returns a buffer that it does not own, "
            "and a copy of that would change the program. Call the function directly.",
        )
    for plan in unit.plans.values():
        _refuse_lost_buffers(plan)
        _refuse_unknown_owners(plan)
        _refuse_mixed_allocators(plan)
    if (lost := find_displacement(unit)) is not None:
        owner = next(root for root in reachable([lost.root], sources_of) if root.kind in OWNERS)
        raise BufferizationError.at(
            owner.maker,
            "makes a buffer that cannot be freed: it is left in another buffer, where "
            f"{describe(lost.by.op)} may overwrite it{lost.when}. {_BY_HAND}",
        )


def _refuse_lost_buffers(plan: FunctionOwnership) -> None:
    for owner, loss in plan.releases.lost:
        way_out = _BY_HAND
        if loss.why is WhyLost.TENSOR:
            way_out = (
                _BOUNDARIES if loss.in_results else f"Bufferize its tensors first. Or: {_BY_HAND}"
            )
        problem = f"makes a buffer that cannot be freed: '{op_name(loss.op)}' {loss.why.value}."
        raise BufferizationError.at(owner.maker, f"{problem} {way_out}")
    for shared in dict.fromkeys(plan.contents.values()):
        if shared.filling_calls and not (shared.outlasts or shared.is_emptied):
            raise BufferizationError.at(
                shared.filling_calls[0].op,
                f"stores a buffer in another one, from which nothing frees it. {_BY_HAND}",
            )


def _refuse_unknown_owners(plan: FunctionOwnership) -> None:
    for step in doubtful_steps(plan):
        problem = "may or may not free or keep a buffer that it is given, so we cannot free that."
        raise BufferizationError.at(step.op, f"{problem} {_BY_HAND}")
    for step in plan.graph.releasing:
        for release in step.releases:
            lenders = plan.liveness.members(release.root.borrows_from)
            if any(one.may_be_ours and _is_isolated_from(step.op, one) for one in lenders):
                problem = "gives up a buffer whose owner is outside its isolated region."
                raise BufferizationError.at(step.op, f"{problem} {_BY_HAND}")
    for root in plan.graph.roots:
        if has_no_identity(plan.graph, root):
            problem = "gives a buffer that may be a 'memref.view' of another, and no pointer tells."
            raise BufferizationError.at(root.maker, f"{problem} {_BY_HAND}")


def _is_isolated_from(op: Operation, root: OwnershipRoot) -> bool:
    around = takewhile(lambda outer: not outer.is_ancestor(root.body.block), ancestors(op))
    return any(map(is_isolated, around))


def _refuse_mixed_allocators(plan: FunctionOwnership) -> None:
    """One op must be able to free whichever buffer a root shows. Clones come from the allocator."""
    graph = plan.graph
    if not any(group.freed_by for group in plan.groups):
        return
    meeting: list[list[OwnershipRoot]] = [group.roots for group in plan.groups if group.freed_by]
    meeting += [reachable([result], sources_of) for result in graph.results.values()]
    cloned = {flow.targets[0] for flow in plan.graph.returned if plan.may_need_clone(flow)}
    for roots in meeting:
        owners = [root for root in roots if root.kind in OWNERS and root.may_be_ours]
        special = next((root for root in owners if graph.freed_by(root)), None)
        if special is None:
            continue
        if roots[0] in cloned or any(
            graph.freed_by(r) is not graph.freed_by(special) for r in owners
        ):
            raise BufferizationError(
                f"error: the buffer of {describe(special.maker)} needs a free of its own kind, "
                f"and meets one that does not. {_BY_HAND}"
            )
