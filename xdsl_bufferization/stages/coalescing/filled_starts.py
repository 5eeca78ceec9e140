"""Fills a buffer again for each loop that starts from a shared fill, so that the loop owns it."""

from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import Access, Allocator, LoopModel
from xdsl_bufferization.ir.graphs import reachable
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, fill_value, model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.coalescing.webs import StateFlows


def fill_starts_again(flows: StateFlows, rewriter: IRRewriter, allocator: Allocator) -> bool:
    """Tells whether anything changed."""
    fills, changed = _constant_fills(flows), False
    if not fills:
        return False
    for loop in flows.receivers:
        if not isinstance(model := model_of(loop), LoopModel):
            continue
        starts: list[tuple[int, SSAValue, Operation]] = []
        entry = next(jump for jump in model.jumps(loop) if jump.op is loop and jump.target)
        for index, value in enumerate(entry.values, entry.first):
            if (fill := fills.get(value)) and _is_shared(flows, value, fill, loop):
                starts.append((index, entry.receivers[index - entry.first], fill))
        if not starts:
            continue
        webs = (members for members in flows.feeding(loop) if any(map(allocation_model, members)))
        renewed = {value for members in webs for value in members}
        operands, builder = list(operands_of(loop)), rewriter.builder(loop, allocator)
        for index, receiver, fill in starts:
            if receiver in renewed:
                old = cast(Operation, operands[index].owner)
                (operands[index],) = builder.remake(old, old.operands, old.result_types).results
                builder.fill(cast(SSAValue, fill_value(fill)), operands[index])
                changed = True
        rewriter.set_operands(loop, operands)
    for value, fill in fills.items():
        if value.has_one_use():
            for op in (fill, cast(Operation, value.owner)):
                rewriter.erase(op)
    return changed


def _is_shared(flows: StateFlows, buffer: SSAValue, fill: Operation, loop: Operation) -> bool:
    order = flows.order
    if (
        order.position[fill] > order.position[loop]
        or block_of(fill).find_ancestor_op_in_block(loop) is None
    ):
        return False
    return len(flows.uses[buffer]) > 2 or order.loop_around(loop) is not order.loop_around(fill)


def _constant_fills(flows: StateFlows) -> dict[SSAValue, Operation]:
    """The allocations that are handed on and only ever hold one fill, each with that fill."""
    fills: dict[SSAValue, Operation] = {}
    for buffer in filter(allocation_model, flows.leaving):
        writes = [use for use in flows.uses[buffer] if Access.WRITE in use.access]
        if len(writes) != 1 or writes[0].value is not buffer or not flows.is_followed(buffer):
            continue
        if fill_value(fill := writes[0].op) and fill.parent is buffer.owner.parent:
            fills[buffer] = fill
    if not fills:
        return {}
    changing = [
        receiver
        for receiver in flows.arriving
        if any(Access.WRITE in use.access for use in flows.uses.get(receiver, ()))
        or not flows.is_followed(receiver)
    ]
    for value in reachable(changing, lambda v: map(flows.source, flows.arriving.get(v, ()))):
        fills.pop(value, None)
    return fills
