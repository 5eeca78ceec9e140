"""Lets a loop overwrite a tensor from outside it in place, where it only serves as scratch.

The sweep gives every such write a new buffer. Invariant: the old buffer stands in for it only if
nothing else touches that from the start of the loop on, and the new one is dead by the end of
its iteration. So no two lifetimes in the old buffer overlap, and all other decisions still hold.
"""

from collections.abc import Container

from xdsl.ir import Operation

from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.interfaces import DestinationModel
from xdsl_bufferization.transforms.one_shot_bufferize._memory import SEPARATE, UNDEFINED, Pool, Root
from xdsl_bufferization.transforms.one_shot_bufferize._writes import Tensors


def reuse_scratch(tensors: Tensors, carried: Container[Root]) -> None:
    """Drops the moves that a finished sweep turns out not to need."""
    plan, order = tensors.plan, tensors.order
    busy_until: dict[Pool, int] = {}
    for slot, move in list(plan.moves.items()):
        op, index = slot
        is_write = isinstance(tensors.program.models.get(op), DestinationModel)
        if not is_write or move.recipe is not UNDEFINED or not (loop := order.loop_around(op)):
            continue
        old, new = plan.held[operands_of(op)[index]], tensors.seen_as[slot].place.root.pool
        root, position = old.place.root, order.position[op]
        is_plain = root.family is SEPARATE and root not in carried and old.type == move.type
        if not is_plain or root.read_only or root.pool.is_borrowed:
            continue
        start = _start_of_repetition(order, op, root.born)
        is_free = root.pool.last_use < start and busy_until.get(root.pool, 0) < position
        is_brief = position <= new.born and new.last_use < loop.end and not new.read_only
        if is_free and is_brief:
            del plan.moves[slot]
            root.mark_written()
            busy_until[root.pool], busy_until[new] = new.last_use, order.last


def _start_of_repetition(order: ProgramOrder, op: Operation, born: int) -> int:
    """Where the loops start that repeat `op` after `born`. 0 unless all are sequential ops."""
    start, loop = 0, order.loop_around(op)
    while loop is not None and loop.start >= born:
        if loop.parallel or loop.op is None:
            return 0
        start, loop = loop.start, loop.parent
    return start
