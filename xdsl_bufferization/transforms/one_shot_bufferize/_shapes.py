"""Proves that a loop yields a tensor of the shape that it was given."""

from collections.abc import Hashable
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.slices import constant_of, sum_of
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import scf, tensor
from xdsl_bufferization.interfaces import (
    BufferType,
    ChoiceModel,
    DestinationModel,
    NewTensorModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.models.arith import ElementwiseModel
from xdsl_bufferization.models.bufferization import AllocTensorModel
from xdsl_bufferization.models.views import CastModel
from xdsl_bufferization.transforms.one_shot_bufferize._program import Event, Program

Shape = tuple[Hashable, ...]
"""Equal entries are equal sizes."""


class Shapes:
    """Takes each loop argument to keep its first shape: the caller checks that, by induction."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._known: dict[SSAValue, Shape] = {}
        for _, event, node in program.events:
            if event is Event.OP and node in program.models:
                self._visit(cast(Operation, node))
            elif event in (Event.BLOCK, Event.OP_END) and node in program.jumps:
                self._merge(node)

    def are_equal(self, a: SSAValue, b: SSAValue) -> bool:
        return BufferType.of(a.type).ranked and self._of(a) == self._of(b)

    def _of(self, value: SSAValue) -> Shape:
        sizes = enumerate(BufferType.of(value.type).shape)
        return self._known.get(value) or tuple(
            (value, i) if n is None else sum_of(n) for i, n in sizes
        )

    def _size(self, size: Index) -> Hashable:
        if not isinstance(size, int) and isinstance(op := size.owner, tensor.DimOp):
            shape, dimension = self._of(op.source), constant_of(op.index)
            if dimension is not None and 0 <= dimension < len(shape):
                return shape[dimension]
        return sum_of(size)

    def _like(self, value: SSAValue, others: list[SSAValue]) -> None:
        if is_tensor(value) and all(self._of(other) == self._of(others[0]) for other in others):
            self._known[value] = self._of(others[0])

    def _merge(self, node: Block | Operation) -> None:
        jumps = self._program.jumps[node]
        if not any(jump.op.successors for jump in jumps):
            jumps = [jump for jump in jumps if not self._program.is_backward(jump)]
        for receiver, *values in zip(jumps[0].receivers, *(j.values for j in jumps), strict=True):
            self._like(receiver, values)

    def _visit(self, op: Operation) -> None:
        model, operands = self._program.models[op], operands_of(op)
        results = [result for result in op.results if is_tensor(result)]
        if isinstance(op, scf.ForallOp):
            for values in (op.results, op.shared_outputs):
                for value, output in zip(values, op.outputs, strict=True):
                    self._like(value, [output])
        elif not results:
            return
        elif isinstance(model, DestinationModel):
            written = [operands[i] for i in model.destinations(op) if is_tensor(operands[i])]
            for result, destination in zip(results, written, strict=True):
                self._like(result, [destination])
        elif isinstance(model, ChoiceModel):
            self._like(results[0], [operands[i] for i in model.choices(op)])
        elif isinstance(model, CastModel | ElementwiseModel | AllocTensorModel) and (
            operands and is_tensor(operands[0])
        ):
            self._like(results[0], [operands[0]])
        else:
            shape = BufferType.of(results[0].type).shape
            if isinstance(model, ViewModel) and (part := model.slice(op)) is not None:
                sizes = [part.sizes[i] for i in part.kept_dimensions(shape)]
            elif type(op) is tensor.ExpandShapeOp or (
                isinstance(model, NewTensorModel)
                and type(model).sizes in (NewTensorModel.sizes, AllocTensorModel.sizes)
                and not any(map(is_tensor, operands))
            ):
                dynamic = iter(operands[len(operands) - shape.count(None) :])
                sizes = [next(dynamic) if size is None else size for size in shape]
            else:
                return
            self._known[results[0]] = tuple(map(self._size, sizes))
