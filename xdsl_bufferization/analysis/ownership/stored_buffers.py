"""Follows buffers that are stored in other buffers, their *holders*.

A stored buffer is lent to its holder, and so to each load from that. This needs a holder that is a
local allocation, whose contents nothing passes on, and a buffer that is made at most once while
the holder lives and is in scope for all that follows. Any other stored buffer escapes.
"""

from functools import cache
from itertools import accumulate

from xdsl.ir import Block, OpResult, Region

from xdsl_bufferization.analysis.control_flow import successors
from xdsl_bufferization.analysis.ownership.graph import Flow, Kind, Root
from xdsl_bufferization.analysis.ownership.scan import Scan, holds_buffers
from xdsl_bufferization.interfaces.data import AllocationModel
from xdsl_bufferization.interfaces.registry import model_of


def flows_through_holders(scan: Scan) -> list[Flow]:
    """Also sets the `contents` of holders, and adds to the escapes of `scan`."""
    if not scan.stores:
        return []

    @cache
    def passed_once(region: Region) -> set[Block]:
        return _passed_once(scan.dominators[region].blocks)

    def outlives(stored: Root, holder: Root) -> bool:
        block, region = stored.body.block, holder.body.block.parent
        if stored.body is holder.body or stored.number < holder.number:
            return True
        return block.parent is region and block in passed_once(region)

    opened = _passed_on(scan)
    flows: list[Flow] = []
    for op, value, holder in scan.stores:
        stored, holder = scan.root(value), holder.resolved
        made = holder.value
        local = isinstance(made, OpResult) and isinstance(model_of(made.op), AllocationModel)
        if not local or holder in opened or holder.flows or not outlives(stored, holder):
            scan.escapes.append((op, stored))
            continue
        holder.contents = holder.contents or scan.add_root(made, Kind.BORROWED, holder.body)
        flows.append(Flow(stored, value, (holder.contents,), len(scan.roots)))
    for holder, loaded in scan.loads:
        if contents := holder.resolved.contents:
            flows.append(Flow(contents, loaded.value, (loaded,), loaded.number))
    return flows


def opened_arguments(scan: Scan) -> set[int]:
    """The holders among the function's arguments whose contents may be needed after it returns."""
    if not any(root.flows or holds_buffers(root.value) for root in scan.blocks[0].arguments):
        return set()
    passed_on = _passed_on(scan)
    passed_on.update(root.resolved for _, root in scan.observed)
    passed_on.update(
        root for step in scan.releases for root in (step.freed, *step.consumed) if root
    )
    holders = [root for root in scan.roots if root in passed_on or root.flows]
    for holder, loaded in scan.loads:
        if loaded in passed_on or loaded.flows or holds_buffers(loaded.value):
            holders.append(holder.resolved)
    return set(scan.arguments_behind(holders))


def _passed_on(scan: Scan) -> set[Root]:
    found = {root.resolved for _, root in scan.opened + scan.escapes}
    return found | {scan.root(value) for _, value, _ in scan.stores}


def _passed_once(blocks: list[Block]) -> set[Block]:
    """The blocks that no jump skips or repeats: each dominates all that come after it."""
    place = {block: i for i, block in enumerate(blocks)}
    steps = [0] * (len(blocks) + 1)
    for i, block in enumerate(blocks):
        for j in (place[successor] for successor in successors(block)):
            first, end = (i + 1, j) if i < j else (j, i + 1)
            steps[first] += 1
            steps[end] -= 1
    return {block for block, jumps in zip(blocks, accumulate(steps), strict=False) if not jumps}
