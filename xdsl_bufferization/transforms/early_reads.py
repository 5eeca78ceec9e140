"""Moves a read of a small part of a tensor before the op that updates the tensor.

The update can then be in place, where else the whole tensor would be copied to serve that read.
"""

from collections.abc import Generator
from contextlib import contextmanager
from typing import cast

from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import is_side_effect_free

from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.ir_tree import move_before, ops_by_block
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, tensor
from xdsl_bufferization.interfaces import DestinationModel, LoopModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import is_tensor

_READERS = (tensor.ExtractOp, tensor.ExtractSliceOp)


@contextmanager
def early_reads(root: Operation) -> Generator[None]:
    """Moves the reads, and puts them back if the body refuses the program."""
    moves: list[tuple[Operation, Operation]] = []
    for ops in ops_by_block(root):
        if any(type(op) in _READERS for op in ops):
            moves += _find_moves(ops)
    undo = [(op, _move(op, anchor)) for op, anchor in moves]
    try:
        yield
    except BufferizationError:
        for op, anchor in reversed(undo):
            _move(op, anchor)
        raise


def _move(op: Operation, anchor: Operation) -> Operation:
    """Returns the op that `op` stood before."""
    following = cast(Operation, op.next_op)
    move_before(anchor, [op])
    return following


def _find_moves(ops: list[Operation]) -> list[tuple[Operation, Operation]]:
    position: dict[Operation | Block, int] = {}
    first_update: dict[SSAValue, int] = {}
    moves: list[tuple[Operation, Operation]] = []
    guard = -1
    for number, op in enumerate(ops[:-1]):
        position[op], operands = number, operands_of(op)
        if type(op) in _READERS:
            # An assertion in between may be what keeps the read within bounds.
            if (update := first_update.get(operands[0], -1)) <= guard:
                continue
            late = [value.owner for value in operands if position.get(value.owner, -1) >= update]
            if all(type(owner) is arith.ConstantOp for owner in late):
                for moved in dict.fromkeys([*cast(list[Operation], late), op]):
                    moves.append((moved, ops[update]))
                    position[moved] = update - 1
            continue
        model = model_of(op)
        if isinstance(model, DestinationModel):
            operands = [operands[index] for index in model.destinations(op)]
        elif (model is None or op.regions or isinstance(model, CallModel)) and not (
            is_side_effect_free(op)
        ):
            guard = number
        if isinstance(model, DestinationModel | LoopModel | CallModel):
            for value in filter(is_tensor, operands):
                first_update.setdefault(value, number)
    return moves
