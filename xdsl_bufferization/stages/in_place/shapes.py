"""Proves that a yielded or returned tensor has the shape of the one whose buffer it goes to."""

from collections.abc import Hashable
from functools import cached_property
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.extents import dimension_asked_by, extents_of
from xdsl_bufferization.analysis.slices import sum_of
from xdsl_bufferization.interfaces import BufferType, ChoiceModel, SharedOutputsModel
from xdsl_bufferization.interfaces.extents import Dimension, Extent, Product
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.program import Event, TensorProgram

_Shape = tuple[Hashable, ...]
"""Equal entries are equal sizes."""


class TensorShapes:
    """Takes each loop argument to keep its first shape. Who asks checks that, by induction."""

    def __init__(self, program: TensorProgram) -> None:
        self._program = program

    def are_equal(self, a: SSAValue, b: SSAValue) -> bool:
        return BufferType.of(a.type).ranked and self._shapes.of(a) == self._shapes.of(b)

    @cached_property
    def _shapes(self) -> "_KnownShapes":
        program, shapes = self._program, _KnownShapes()
        for _, event, node in program.events:
            if event is Event.OP and node in program.models:
                self._visit(shapes, cast(Operation, node))
            elif event in (Event.BLOCK, Event.OP_END) and node in program.jumps:
                self._merge(shapes, node)
        return shapes

    def _merge(self, shapes: "_KnownShapes", node: Block | Operation) -> None:
        jumps = self._program.jumps[node]
        if not any(jump.op.successors for jump in jumps):
            jumps = [jump for jump in jumps if not self._program.order.is_backward(jump)]
        for receiver, *values in zip(jumps[0].receivers, *(j.values for j in jumps), strict=True):
            shapes.take_common(receiver, values)

    def _visit(self, shapes: "_KnownShapes", op: Operation) -> None:
        model, operands = self._program.models[op], operands_of(op)
        if isinstance(model, SharedOutputsModel):
            initial = operands[len(operands) - len(op.results) :]
            for values in (op.results, model.shared_outputs(op)):
                for value, source in zip(values, initial, strict=True):
                    shapes.take_common(value, [source])
        elif isinstance(model, ChoiceModel):
            shapes.take_common(op.results[0], [operands[i] for i in model.choices(op)])
        else:
            for result in filter(is_tensor, op.results):
                shapes.take_from_model(result)


class _KnownShapes:
    def __init__(self) -> None:
        self._known: dict[SSAValue, _Shape] = {}

    def of(self, value: SSAValue) -> _Shape:
        if value in self._known:
            return self._known[value]
        sizes = enumerate(BufferType.of(value.type).shape)
        return tuple((value, axis) if size is None else sum_of(size) for axis, size in sizes)

    def take_common(self, value: SSAValue, sources: list[SSAValue]) -> None:
        if is_tensor(value) and all(self.of(source) == self.of(sources[0]) for source in sources):
            self._known[value] = self.of(sources[0])

    def take_from_model(self, value: SSAValue) -> None:
        self._known[value] = tuple(
            (value, axis) if extent is None else self._size(extent)
            for axis, extent in enumerate(extents_of(value))
        )

    def _size(self, extent: Extent) -> Hashable:
        if isinstance(extent, Product):
            return tuple(map(self._size, extent.factors))
        if isinstance(extent, SSAValue) and isinstance(extent.owner, Operation):
            extent = dimension_asked_by(extent.owner) or extent
        if isinstance(extent, Dimension):
            return self.of(extent.value)[extent.axis]
        return sum_of(extent)
