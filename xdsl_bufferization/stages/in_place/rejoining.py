"""Joins updated pieces in the tensor that they were cut from, and not in an empty one.

    %keys = tensor.extract_slice %cache[0] [4] [1]
    %values = tensor.extract_slice %cache[4] [4] [1]
    ...                                                              // updates
    %half = tensor.insert_slice %new_keys into %empty[0] [4] [1]     // now into %cache
    %joined = tensor.insert_slice %new_values into %half[4] [4] [1]

An empty tensor may hold anything. If the updates are in place, the insertions then do nothing.
"""

from itertools import islice

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.calling_convention import mark_that_gives_up
from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.analysis.slices import ranges_of
from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.interfaces import (
    BufferType,
    ConstantModel,
    InsertSliceModel,
    MaterializeModel,
    ViewModel,
)
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import is_placeholder, model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_MOST_STEPS = 64
"""How many pieces are looked at, and how many updates of each."""


def rejoin_in_sources(scope: Operation, updates: Updates, rewriter: IRRewriter) -> None:
    ops = list(nested_ops(scope))
    starts = [op for op in ops if _inserts(op) and is_placeholder(operands_of(op)[1])]
    # A materialization shows in which memory its destination lies.
    if not starts or any(isinstance(model_of(op), MaterializeModel) for op in ops):
        return
    for op in starts:
        if (whole := _tensor_cut_into_the_pieces(op, updates)) and _may_be_written(whole, scope):
            rewriter.set_operand(op, 1, whole)


def _inserts(op: Operation) -> bool:
    return isinstance(model_of(op), InsertSliceModel) and len(op.results) == 1


def _tensor_cut_into_the_pieces(first: Operation, updates: Updates) -> SSAValue | None:
    """For the chain of insertions that starts at `first`. The tensor has no other uses."""
    if (cut := _cut_of(first, updates)) is None or cut.parent is not first.parent:
        return None
    whole, insertion, cuts = operands_of(cut)[0], first, {cut}
    if whole.type != first.results[0].type or not BufferType.of(whole.type).is_static:
        return None
    while (user := insertion.results[0].get_user_of_unique_use()) and _inserts(user):
        if operands_of(user)[1] is not insertion.results[0]:
            break
        cut = _cut_of(insertion := user, updates)
        if cut is None or operands_of(cut)[0] is not whole or len(cuts) == _MOST_STEPS:
            return None
        cuts.add(cut)
    is_used_up = all(use.operation in cuts for use in islice(whole.uses, _MOST_STEPS + 1))
    return whole if is_used_up and len(cuts) > 1 and block_of(whole) is first.parent else None


def _cut_of(insertion: Operation, updates: Updates) -> Operation | None:
    """The slice that the inserted piece is an update of, if it goes back to that same place."""
    model, value = model_of(insertion), operands_of(insertion)[0]
    if model is None or (place := model.part(insertion, 1)) is None:
        return None
    for _ in range(_MOST_STEPS):
        if not isinstance(value, OpResult):
            break
        if isinstance(view := model_of(value.op), ViewModel) and (part := view.slice(value.op)):
            return value.op if ranges_of(part) == ranges_of(place) else None
        if (index := updates.of(value)) is None:
            break
        value = operands_of(value.op)[index]
    return None


def _may_be_written(tensor: SSAValue, scope: Operation) -> bool:
    """Otherwise it would be copied first, which an empty tensor need not."""
    if isinstance(tensor, BlockArgument):
        is_parameter = tensor.block is scope.regions[0].first_block
        return not is_parameter or mark_that_gives_up(scope, tensor.index) is not None
    return isinstance(tensor, OpResult) and not isinstance(model_of(tensor.op), ConstantModel)
