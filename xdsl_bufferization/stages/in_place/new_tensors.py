"""Ops that make tensors in memory of their own: the analysis, and the rewrite."""

from collections.abc import Sequence
from functools import reduce
from typing import cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.extents import extents_of
from xdsl_bufferization.analysis.updates import Updates
from xdsl_bufferization.interfaces import (
    BufferBuilder,
    BufferType,
    Model,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.extents import Dimension, Extent, Product
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.memory import UNDEFINED, BufferAssignment, new_root
from xdsl_bufferization.stages.in_place.state import InPlaceState

_MOST_STEPS = 256
"""Through how many updates and views the source of a piece is sought."""


def visit_new_tensors(
    state: InPlaceState, op: Operation, model: NewTensorModel, updates: Updates
) -> None:
    if (whole := _tensor_split_into_the_pieces(state, op, model, updates)) is not None:
        memory = state.plan.assignments[whole]
        state.plan.rejoined[op] = whole
        state.define(op.results[0], BufferAssignment(memory.subset, memory.type))
        return
    if not any(map(is_tensor, op.results)):
        raise BufferizationError.at(
            op,
            "has a NewTensorModel, but no result that is a tensor. Give a type of your own a model "
            "with xdsl_bufferization.interfaces.register_type_model.",
        )
    writes_one = type(model).write_results is NewTensorModel.write_results
    if len(op.results) > 1 and writes_one and not model.is_undefined(op):
        raise BufferizationError.at(op, "has several results, so its model needs write_results.")
    space = model.memory_space(op)
    if space is None and (first := next(filter(is_tensor, operands_of(op)), None)) is not None:
        space = state.plan.assignments[first].type.space
    for result in filter(is_tensor, op.results):
        buffer_type = state.options.buffer_type(result.type, op, space)
        if not buffer_type.ranked:
            if type(model).bufferize is Model.bufferize:
                raise BufferizationError.at(op, "makes a tensor of unknown rank. Give it a rank.")
        elif not _builds_own_sizes(model, result) and None in extents_of(result):
            problem = (
                f"gives result {result.index} a dynamic size, so its model needs result_sizes."
            )
            raise BufferizationError.at(op, problem)
        assignment = new_root(buffer_type, state.position)
        assignment.fill = UNDEFINED if model.is_undefined(op) else model.fill_value(op)
        state.define(result, assignment)


def has_unranked_result(op: Operation) -> bool:
    """Then only the model knows how to allocate, so its `bufferize` does it all."""
    return any(is_tensor(value) and not BufferType.of(value.type).ranked for value in op.results)


def _tensor_split_into_the_pieces(
    state: InPlaceState, op: Operation, model: NewTensorModel, updates: Updates
) -> SSAValue | None:
    """The tensor in whose memory the pieces of a concatenation lie side by side already:

    %keys = tensor.extract_slice %cache[0] [4] [1]
    %values = tensor.extract_slice %cache[4] [4] [1]
    ...                                                  // updates in place
    %joined = tensor.concat dim(0) %new_keys, %new_values    // the memory of %cache
    """
    pieces = model.pieces(op)
    whole = state.operand(op, 0).subset.base.parent if pieces else None
    if pieces is None or whole is None:
        return None
    for index, piece in enumerate(pieces):
        if state.operand(op, index).subset.base is not whole.sliced(piece):
            return None
    value, shape = operands_of(op)[0], BufferType.of(op.results[0].type).shape
    for _ in range(_MOST_STEPS):
        if (memory := state.plan.assignments[value]).subset is whole:
            return value if memory.type.shape == shape else None
        if not isinstance(value, OpResult):
            return None
        is_view = isinstance(state.program.models.get(value.op), ViewModel)
        if (index := 0 if is_view else updates.of(value)) is None:
            return None
        value = operands_of(value.op)[index]
    return None


def _builds_own_sizes(model: NewTensorModel, result: OpResult) -> bool:
    return result.index == 0 and type(model).sizes is not NewTensorModel.sizes


def build_sizes(
    model: NewTensorModel, result: OpResult, operands: Sequence[SSAValue], builder: BufferBuilder
) -> Sequence[Index]:
    """`operands` are those of the op, as buffers."""
    if _builds_own_sizes(model, result):
        return model.sizes(result.op, operands, builder)
    extents = cast(list[Extent], extents_of(result))
    if all(isinstance(extent, int) for extent in extents):
        return cast(list[int], extents)
    buffers = dict(zip(operands_of(result.op), operands, strict=True))

    def build(extent: Extent) -> Index:
        if isinstance(extent, Product):
            return reduce(builder.multiply, map(build, extent.factors), 1)
        if isinstance(extent, Dimension):
            return builder.size(buffers[extent.value], extent.axis)
        return extent

    return [build(extent) for extent in extents]
