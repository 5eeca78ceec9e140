"""Moves a read of a small part of a tensor before the op that updates the tensor.

    %u = tensor.insert %x into %t[%i]
    %y = tensor.extract %t[%j]          // moves up

The update can then be in place, where else the whole tensor would be copied to serve that read.
"""

from xdsl.ir import Operation, SSAValue
from xdsl.traits import ConstantLike, is_side_effect_free

from xdsl_bufferization.analysis.availability import ops_to_move
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.scopes import ops_by_block
from xdsl_bufferization.interfaces import Access, DestinationModel, LoopModel, Model, ViewModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.code_motion import make_available
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def move_reads_early(scope: Operation, rewriter: IRRewriter) -> None:
    late_reads = [pair for ops in ops_by_block(scope) for pair in _reads_after_updates(ops)]
    if not late_reads:
        return
    order = ProgramOrder(scope)
    for read, update in late_reads:
        moving = ops_to_move(order, operands_of(read), update, _is_constant)
        if moving is not None and order.has_room_before(update):
            make_available(rewriter, order, [*moving, read], update)


def _reads_after_updates(ops: list[Operation]) -> list[tuple[Operation, Operation]]:
    """Each read in one block, with the first update before it that it may move above."""
    first_update: dict[SSAValue, tuple[int, Operation]] = {}
    found: list[tuple[Operation, Operation]] = []
    last_guard = -1
    for number, op in enumerate(ops[:-1]):
        model, operands = model_of(op), operands_of(op)
        if operands and operands[0] in first_update and _reads_a_part(op, model):
            updated_at, update = first_update[operands[0]]
            # An assertion in between may be what keeps the read within bounds.
            if updated_at > last_guard:
                found.append((op, update))
            continue
        if isinstance(model, DestinationModel):
            operands = [operands[index] for index in model.destinations(op)]
        elif _may_stop_the_program(op, model):
            last_guard = number
        if isinstance(model, DestinationModel | LoopModel | CallModel):
            for value in filter(is_tensor, operands):
                first_update.setdefault(value, (number, op))
    return found


def _reads_a_part(op: Operation, model: Model | None) -> bool:
    if model is None or op.regions or any(map(is_buffer, operands_of(op))):
        return False
    if isinstance(model, ViewModel):
        return model.slice(op) is not None
    only_reads = model.accesses(op)[0] is Access.READ and not isinstance(model, DestinationModel)
    return only_reads and model.part(op, 0) is not None and is_side_effect_free(op)


def _may_stop_the_program(op: Operation, model: Model | None) -> bool:
    runs_other_code = model is None or bool(op.regions) or isinstance(model, CallModel)
    return runs_other_code and not is_side_effect_free(op)


def _is_constant(op: Operation) -> bool:
    return op.has_trait(ConstantLike, value_if_unregistered=False)
