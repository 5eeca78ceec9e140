"""Decides what becomes of the frees that a program already has.

As a rule they count as uses: one that stands where its buffer dies is kept, and any other gives
way to ours. A group is left alone only where that could free too little or too much.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.ownership.graph import MARK, Group, Kind, Root, Step, spread
from xdsl_bufferization.analysis.ownership.scan import Scan
from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of
from xdsl_bufferization.dialects import bufferization, memref, scf

_IDLE_OPS = frozenset[type]((scf.YieldOp, memref.ExtractStridedMetaDataOp))


def constant_truth(condition: SSAValue) -> bool | None:
    return None if (known := constant_of(condition)) is None else bool(known)


def has_condition(free: Operation) -> bool:
    return type(free) is bufferization.DeallocOp and not constant_truth(operands_of(free)[1])


def guard_of(free: Operation) -> Operation | None:
    """The `scf.if` that does nothing but decide whether `free` runs."""
    guard = free.parent_op()
    if type(guard) is not scf.IfOp or guard.results:
        return None
    blocks = [block for region in guard.regions for block in region.blocks]
    ends = (free.prev_op and free.prev_op.prev_op, free.next_op and free.next_op.next_op)
    if ends[0] is not None or ends[1] is not None:
        return None
    idle = all(op is free or type(op) in _IDLE_OPS for block in blocks for op in ops_of(block))
    return guard if idle else None


def is_marked(free: Operation) -> bool:
    """Whether deallocation made it, to run only if the function owns the buffer."""
    return any(op is not None and MARK in op.attributes for op in (free, guard_of(free)))


def review_existing_frees(scan: Scan, returns_are_final: bool) -> list[Root]:
    """Sets `manual` and `done` on groups. Returns the roots through which others' memory is freed.

    `returns_are_final` is false if the function's results are about to get flags.
    """
    marked: dict[Group, None] = {}
    released: list[Root] = []
    for step in scan.releases:
        roots = _released_by(step)
        released += roots
        if _acts_on_a_flag(step):
            marked.update((root.group, None) for root in roots)
    for edge in scan.returns:
        for flow in edge.flows:
            released.append(flow.source)
            if _is_marked_result(flow.source):
                marked[flow.source.group] = None

    foreign = _foreign_frees(scan)
    for root in foreign:
        root.group.manual = True
    if marked:
        _find_finished_groups(scan, list(marked), released, returns_are_final)
    return foreign


def _foreign_frees(scan: Scan) -> list[Root]:
    """The roots that the program frees though they may not be its own, so that no flag can do it.

    A call's result is not among them: its convention says when to free it.
    """
    found = [root for step in scan.releases for root in step.consumed if root.foreign]
    frees = [s for s in scan.releases if s.freed and s.freed.foreign and not _acts_on_a_flag(s)]
    if not frees:
        return found
    others = [r for r in scan.roots if r.kind is Kind.BORROWED and r not in scan.call_results]
    merged = set(spread(others, lambda r: [t for f in r.flows if f.edge for t in f.targets]))
    for step in frees:
        root = cast(Root, step.freed)
        # A guarded free of a merge is taken to spare what is not ours, as a flag would.
        spares = root.kind is Kind.MERGE and (has_condition(step.op) or guard_of(step.op))
        if not root.tracked or (root in merged and not spares):
            found.append(root)
    return found


def _released_by(step: Step) -> list[Root]:
    return [step.freed] if step.freed else [*step.consumed, *(root for _, root in step.taken)]


def _acts_on_a_flag(step: Step) -> bool:
    op = step.op
    if MARK in op.attributes or not step.freed:
        return MARK in op.attributes
    return _is_marked_result(step.freed) or is_marked(op)


def _is_marked_result(root: Root) -> bool:
    owner = root.value.owner
    return bool(root.sources) and isinstance(owner, Operation) and MARK in owner.attributes


def _find_finished_groups(
    scan: Scan, marked: Sequence[Group], released: Sequence[Root], returns_are_final: bool
) -> None:
    """A group with our marks is done, unless it shows signs of having changed since."""
    seen_to = set(spread(released, lambda root: [flow.source for flow in root.sources]))
    for group in marked:
        forgotten = any(root.kind is Kind.NEW and root not in seen_to for root in group.roots)
        group.done = (group.manual or not forgotten) and (returns_are_final or not group.returned)
    for root in scan.stale:
        root.resolved.group.done = False
    for edge in scan.returns:
        for flow in edge.flows:
            if flow.source.foreign and not _is_marked_result(flow.source):
                flow.source.group.done = False
