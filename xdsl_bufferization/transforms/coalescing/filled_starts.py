"""Fills a buffer again for each loop that starts from a shared fill, so that the loop owns it."""

from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces import Access, Allocator, BufferBuilder, LoopModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.transforms.coalescing.memory import (
    allocation_model,
    ancestor_in,
    fill_value,
)
from xdsl_bufferization.transforms.coalescing.webs import Flows

_MOST_USES = 256
"""A fill with more uses than this, through all that it is handed to, stays shared."""


def fill_starts_again(flows: Flows, allocator: Allocator) -> bool:
    """Tells whether anything changed."""
    fills: dict[SSAValue, Operation | None] = {}
    changed = False
    for loop in flows.receivers:
        if not isinstance(model := model_of(loop), LoopModel):
            continue
        starts: list[tuple[int, SSAValue, Operation]] = []
        entry = next(jump for jump in model.jumps(loop) if jump.op is loop and jump.target)
        for index, value in enumerate(entry.values, entry.first):
            if value not in fills:
                fills[value] = _only_write(flows, value) if value in flows.leaving else None
            if (fill := fills[value]) and _is_shared(flows, value, fill, loop):
                starts.append((index, entry.receivers[index - entry.first], fill))
        if not starts:
            continue
        webs = (members for members in flows.feeding(loop) if any(map(allocation_model, members)))
        renewed = {value for members in webs for value in members}
        operands, builder = list(operands_of(loop)), BufferBuilder(loop, allocator)
        for index, receiver, fill in starts:
            if receiver in renewed:
                old = cast(Operation, operands[index].owner)
                (operands[index],) = builder.remake(old, old.operands, old.result_types).results
                builder.fill(cast(SSAValue, fill_value(fill)), operands[index])
                changed = True
        loop.operands = operands
    for value, fill in fills.items():
        if fill is not None and value.has_one_use():
            for op in (fill, cast(Operation, value.owner)):
                op.detach()
                op.erase()
    return changed


def _is_shared(flows: Flows, buffer: SSAValue, fill: Operation, loop: Operation) -> bool:
    order = flows.order
    if order.position[fill] > order.position[loop] or ancestor_in(fill.parent, loop) is None:
        return False
    return len(flows.uses[buffer]) > 2 or order.loop_around(loop) is not order.loop_around(fill)


def _only_write(flows: Flows, buffer: SSAValue) -> Operation | None:
    """The fill that gives an allocation the contents that it has ever after."""
    if allocation_model(buffer) is None:
        return None
    writes: list[tuple[Operation, SSAValue]] = []
    reached, count = [buffer], 0
    for value in reached:
        uses = flows.uses.get(value, ())
        if (count := count + len(uses)) > _MOST_USES or not flows.is_followed(value):
            return None
        writes += [(use.op, use.value) for use in uses if Access.WRITE in use.access]
        receivers = dict.fromkeys(edge.receiver for edge in flows.leaving.get(value, ()))
        reached += [receiver for receiver in receivers if receiver not in reached]
    if len(writes) != 1:
        return None
    ((fill, target),) = writes
    is_fill = target is buffer and fill.parent is buffer.owner.parent and fill_value(fill)
    return fill if is_fill else None
