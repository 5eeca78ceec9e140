"""arith and math: constants, `select`, and elementwise ops on tensors."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerType, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import arith, math, tensor
from xdsl_bufferization.interfaces.boundary import ConstantModel
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import ChoiceModel, Model, NewTensorModel
from xdsl_bufferization.interfaces.extents import Extent, extents_like
from xdsl_bufferization.interfaces.ownership import Flag, FlagBuilder, OwnershipModel
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import BufferType, is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.element_loops import map_elements
from xdsl_bufferization.models.unranked import RunTimeShape


class SelectModel(ChoiceModel, OwnershipModel):
    def ownership(
        self, op: Operation, result: SSAValue, owned: Sequence[Flag], builder: FlagBuilder
    ) -> Flag:
        return builder.select(operands_of(op)[0], owned[1], owned[2])


class ElementwiseModel(NewTensorModel):
    """A scalar op on tensors becomes a `linalg.generic` around the same op."""

    def compute(
        self, op: Operation, scalars: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        """One element of each result."""
        types = [BufferType.of(result.type).element for result in op.results]
        return builder.remake(op, scalars, types).results

    def write_results(
        self,
        op: Operation,
        operands: Sequence[SSAValue],
        buffers: Sequence[SSAValue],
        builder: BufferBuilder,
    ) -> Sequence[SSAValue]:
        def compute(inner: BufferBuilder, elements: Sequence[SSAValue]) -> Sequence[SSAValue]:
            rest = iter(elements)
            return self.compute(op, [next(rest) if is_buffer(v) else v for v in operands], inner)

        inputs = [_with_rank_of(buffers[0], v, builder) for v in operands if is_buffer(v)]
        map_elements(builder, inputs, buffers, compute)
        return ()

    def bufferize(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        """Unranked results are computed in one dimension, and then given their shape."""
        source = BufferType.of(operands[0].type)
        types = [BufferType.of(result.type)._replace(space=source.space) for result in op.results]
        if source.ranked:
            sizes = builder.sizes(operands[0])
            results = [
                builder.allocate(t._replace(shape=source.shape, ranked=True), sizes) for t in types
            ]
            self.write_results(op, operands, results, builder)
            return [
                builder.cast(result, t.memref()) for result, t in zip(results, types, strict=True)
            ]
        shape = RunTimeShape.of(operands[0], builder)
        inputs = [shape.flat_copy(v, builder) if is_buffer(v) else v for v in operands]
        results = [shape.allocate_flat(type_, builder) for type_ in types]
        self.write_results(op, inputs, results, builder)
        return [shape.reshape(result, builder) for result in results]


class BitcastModel(ElementwiseModel):
    """Unlike `arith.bitcast`, `tensor.bitcast` takes integers with a sign, and can give a rank."""

    def compute(
        self, op: Operation, scalars: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[SSAValue]:
        wanted = BufferType.of(op.results[0].type).element
        bits = _converted(scalars[0], _signless(scalars[0].type), builder)
        if bits.type != _signless(wanted):
            bits = builder.insert(arith.BitcastOp(bits, _signless(wanted))).result
        return [_converted(bits, wanted, builder)]

    def sizes(
        self, op: Operation, operands: Sequence[SSAValue], builder: BufferBuilder
    ) -> Sequence[Index]:
        return builder.sizes(_with_rank_of(op.results[0], operands[0], builder))

    def result_sizes(self, op: Operation, index: int) -> Sequence[Extent] | None:
        return extents_like(operands_of(op)[0])


def _with_rank_of(example: SSAValue, buffer: SSAValue, builder: BufferBuilder) -> SSAValue:
    if (given := BufferType.of(buffer.type)).ranked:
        return buffer
    ranked = given._replace(shape=BufferType.of(example.type).shape, ranked=True)
    return builder.cast(buffer, ranked.with_any_layout().memref())


def _signless(type_: Attribute) -> Attribute:
    return IntegerType(type_.bitwidth) if isinstance(type_, IntegerType) else type_


def _converted(value: SSAValue, type_: Attribute, builder: BufferBuilder) -> SSAValue:
    """The same bits with or without a sign. Lowering to LLVM folds such a cast away."""
    if value.type == type_:
        return value
    return builder.insert(UnrealizedConversionCastOp.get([value], [type_])).results[0]


_CONSTANT, _ELEMENTWISE, _CHOICE = ConstantModel(), ElementwiseModel(), SelectModel()


def _gives_tensors(op: Operation) -> bool:
    return bool(op.results) and is_tensor(op.results[0])


def _elementwise(op: Operation) -> Model | None:
    return _ELEMENTWISE if _gives_tensors(op) else None


def _select(op: Operation) -> Model | None:
    return _elementwise(op) if is_tensor(operands_of(op)[0]) else _CHOICE


register_stock(_elementwise, *arith.Arith.operations, *math.Math.operations)
register_stock(BitcastModel(), tensor.BitcastOp)
register_stock(lambda op: _CONSTANT if _gives_tensors(op) else None, arith.ConstantOp)
register_stock(_select, arith.SelectOp)
