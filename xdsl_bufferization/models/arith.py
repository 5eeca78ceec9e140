"""arith and math: constants, `select`, and elementwise ops on tensors."""

from collections.abc import Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, math, tensor
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import ChoiceModel, GlobalModel, Model, NewTensorModel
from xdsl_bufferization.interfaces.ownership import Flag, FlagBuilder, OwnershipModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType, is_buffer, is_tensor
from xdsl_bufferization.models.element_loops import map_elements


class ConstantModel(GlobalModel):
    """A constant tensor, which becomes a constant global."""


class SelectModel(ChoiceModel, OwnershipModel):
    def ownership(
        self, op: Operation, result: SSAValue, owned: Sequence[Flag], builder: FlagBuilder
    ) -> Flag:
        return builder.select(operands_of(op)[0], owned[1], owned[2])


class ElementwiseModel(NewTensorModel):
    """A scalar op on tensors becomes a `linalg.generic` around the same op."""

    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        return builder.sizes(operands[0])

    def write(
        self, op: Operation, operands: Sequence[SSAValue], buffer: SSAValue, builder: BufferBuilder
    ) -> None:
        def compute(inner: BufferBuilder, elements: Sequence[SSAValue]) -> SSAValue:
            rest = iter(elements)
            scalars = [next(rest) if is_buffer(value) else value for value in operands]
            result = BufferType.of(buffer.type).element
            if isinstance(op, tensor.BitcastOp):
                return inner.insert(arith.BitcastOp(scalars[0], result)).result
            return inner.remake(op, scalars, [result]).results[0]

        map_elements(builder, [value for value in operands if is_buffer(value)], buffer, compute)


_CONSTANT, _ELEMENTWISE, _CHOICE = ConstantModel(), ElementwiseModel(), SelectModel()


def _gives_tensor(op: Operation) -> bool:
    return len(op.results) == 1 and type(op.results[0].type) is TensorType


def _elementwise(op: Operation) -> Model | None:
    return _ELEMENTWISE if _gives_tensor(op) else None


def _select(op: Operation) -> Model | None:
    return _elementwise(op) if is_tensor(operands_of(op)[0]) else _CHOICE


register_stock(_elementwise, *arith.Arith.operations, *math.Math.operations, tensor.BitcastOp)
register_stock(lambda op: _CONSTANT if _gives_tensor(op) else None, arith.ConstantOp)
register_stock(_select, arith.SelectOp)
