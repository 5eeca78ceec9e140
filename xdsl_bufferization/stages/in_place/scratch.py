"""Lets a loop overwrite a tensor from outside it in place, where it only serves as scratch.

    %e = tensor.empty()
    scf.for %i = ... {
      %f = linalg.fill ins(%x) outs(%e)    // every iteration can use the buffer of %e
      %y = tensor.extract %f[%i]
    }

The sweep gives every such write a new buffer. Invariant: the old buffer takes its place only if
nothing else touches that from the start of the loop on, and the new one is dead by the end of its
iteration. So no two lifetimes in the old buffer overlap, and all other decisions still hold.
"""

from xdsl.ir import Operation

from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.interfaces import DestinationModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.memory import UNDEFINED, AliasSet
from xdsl_bufferization.stages.in_place.state import InPlaceState


def reuse_scratch(state: InPlaceState) -> None:
    """Drops the new buffers that a finished sweep turns out not to need."""
    plan, order = state.plan, state.order
    busy_until: dict[AliasSet, int] = {}
    for operand, decision in list(plan.out_of_place.items()):
        op, index = operand
        is_write = isinstance(state.program.models.get(op), DestinationModel)
        loop = order.loop_around(op)
        if not is_write or decision.fill is not UNDEFINED or loop is None:
            continue
        old, new = plan.assignments[operands_of(op)[index]], state.seen_as[operand].alias_set
        if old.root.is_stand_in or old.root in state.carried_roots or old.type != decision.type:
            continue
        if old.subset.why_read_only or old.alias_set.is_borrowed:
            continue
        start, position = _start_of_repetition(order, op, old.root.made_at), order.position[op]
        is_free = old.alias_set.last_use < start and busy_until.get(old.alias_set, 0) < position
        is_brief = position <= new.made_at and new.last_use < loop.end and not new.why_read_only
        if is_free and is_brief:
            del plan.out_of_place[operand]
            old.root.mark_written()
            busy_until[old.alias_set], busy_until[new] = new.last_use, order.last


def _start_of_repetition(order: ProgramOrder, op: Operation, made_at: int) -> int:
    """Where the loops start that repeat `op` after `made_at`. 0 unless all are sequential ops."""
    start, loop = 0, order.loop_around(op)
    while loop is not None and loop.start >= made_at:
        if loop.parallel or loop.op is None:
            return 0
        start, loop = loop.start, loop.parent
    return start
