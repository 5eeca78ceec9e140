"""Results and region arguments that are always one outer value, or that nothing needs."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import Jump
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.rewriting.carried_values import remove_receivers
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_Node = TypeVar("_Node", bound=Hashable)


def sole_sources(
    edges: Sequence[tuple[_Node, _Node]], is_outer: Callable[[_Node], bool]
) -> dict[_Node, _Node]:
    """For each target of an edge that only one source can reach, that source if it is outer."""
    targets = {target for _, target in edges}
    onward: dict[_Node, list[_Node]] = {}
    for source, target in edges:
        onward.setdefault(source, []).append(target)
    # A target goes from no entry, to one source, to `None` for "several or an inner one".
    only: dict[_Node, _Node | None] = {}
    pending = [(node, node if is_outer(node) else None) for node in onward if node not in targets]
    while pending:
        node, source = pending.pop()
        for target in onward.get(node, ()):
            if target not in only or only[target] not in (source, None):
                only[target] = None if target in only else source
                pending.append((target, only[target]))
    return {target: source for target, source in only.items() if source is not None}


def unchanged(op: Operation, jumps: Sequence[Jump]) -> dict[SSAValue, SSAValue]:
    """For each receiver at which only one outer value can arrive, that value."""
    edges = [edge for jump in jumps for edge in zip(jump.values, jump.receivers, strict=True)]
    found = sole_sources(edges, lambda value: block_of(value).parent_op() is not op)
    return {old: new for old, new in found.items() if new.type == old.type}


def drop_unused(jumps: Sequence[Jump], rewriter: IRRewriter) -> None:
    """Removes the receivers that are only handed on to others of their kind."""
    fed_by: dict[tuple[Operation, int], list[SSAValue]] = {}
    # The verifier may tie a receiver to each other one that its operands feed.
    needs: dict[SSAValue, list[SSAValue]] = {}
    for jump in jumps:
        for i, (value, receiver) in enumerate(zip(jump.values, jump.receivers, strict=True)):
            twins = fed_by.setdefault((jump.op, jump.first + i), [])
            needs.setdefault(receiver, []).extend((value, *twins))
            for twin in twins:
                needs[twin].append(receiver)
            twins.append(receiver)
    live = [v for v in needs if any((use.operation, use.index) not in fed_by for use in v.uses)]
    for value in live:
        live += needs.pop(value, ())
    if needs:
        remove_receivers(rewriter, jumps, needs)
