"""Builds a consumer that computes the elements of one input where it reads them."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, IndexType, IntegerAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from xdsl_bufferization.dialects import arith, linalg, tensor
from xdsl_bufferization.dialects.linalg.structured import Structure, structure
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.stages.shrinking.indexing import shape_of, tensor_type, with_shape

_TAKE_ANY_MAPS = ("linalg.matmul", "linalg.batch_matmul", "linalg.contract")
_SIGNED_WIDENINGS = (arith.ExtFOp, arith.ExtSIOp)


class FusedRead(NamedTuple):
    """`consumer` reads the one result of `producer` as these inputs, all at one place."""

    producer: Structure
    consumer: Operation
    inputs: Sequence[int]
    place: Sequence[AffineExpr]
    """The value of each loop of the producer, in the loops of the consumer."""

    def source_maps(self) -> list[AffineMap]:
        """How the consumer would read each input of the producer."""
        loops = len(structure(self.consumer).iterator_types)
        place = AffineMap(loops, 0, tuple(self.place))
        maps = self.producer.indexing_maps[: len(self.producer.inputs)]
        return [map_.compose(place) for map_ in maps]


def fuse(read: FusedRead, builder: BufferBuilder) -> Operation:
    """The new consumer. It keeps its name if a named op can say the same."""
    return _named(read, builder) or builder.insert(_generic(read))


def _named(read: FusedRead, builder: BufferBuilder) -> Operation | None:
    op, producer = read.consumer, read.producer
    if isinstance(op, linalg.GenericOp) or not _passes_on_as_the_op_would(producer, op):
        return None
    (source,), (wanted,) = producer.inputs, read.source_maps()
    maps, properties = list(structure(op).indexing_maps), dict(op.properties)
    old, old_shape = maps[read.inputs[0]], shape_of(op.operands[read.inputs[0]])
    if (wanted, shape_of(source)) != (old, old_shape):
        moving = [i for i, n in zip(wanted.results, shape_of(source), strict=True) if n != 1]
        extents = dict(zip(old.results, old_shape, strict=True))
        expected = [index for index in old.results if extents[index] != 1]
        permutes = len(moving) == len(expected) and set(moving) == set(expected)
        if op.name not in _TAKE_ANY_MAPS or not permutes:
            return None
        rest = iter(moving)
        order = tuple(index if extents[index] == 1 else next(rest) for index in old.results)
        shape = tuple(extents[index] for index in order)
        if shape != shape_of(source) and min((*shape, *shape_of(source)), default=0) <= 0:
            return None
        # MLIR wants the batch dimension first.
        if op.name == "linalg.batch_matmul" and order[0] != old.results[0]:
            return None
        source = with_unit_dimensions(source, shape, builder)
        for index in read.inputs:
            maps[index] = AffineMap(old.num_dims, 0, order)
        properties["indexing_maps"] = ArrayAttr(map(AffineMapAttr, maps))
    operands = [source if i in read.inputs else v for i, v in enumerate(operands_of(op))]
    if tensor_type(source).element_type == tensor_type(producer.outputs[0]).element_type:
        body = op.regions[0].clone()
    else:
        body = cast(linalg.MatmulOp, op).get_hidden_region(operands[:-1], operands[-1:])
    return builder.insert(
        type(op).create(
            operands=operands,
            result_types=op.result_types,
            properties=properties,
            attributes=_attributes(op),
            regions=[body],
        )
    )


def _passes_on_as_the_op_would(producer: Structure, op: Operation) -> bool:
    """Whether `producer` yields its one input, at most widened as a named product widens it."""
    *work, end = ops_of(producer.body)
    if len(producer.inputs) != 1 or not shape_of(producer.inputs[0]) or len(work) > 1:
        return False
    if not work:
        return end.operands[0] is producer.arguments[0]
    (widening,) = work
    multiplies = op.name in _TAKE_ANY_MAPS or ("conv" in op.name and not op.name.endswith("_q"))
    signed = op.properties.get("cast") != linalg.TypeFnAttr(linalg.TypeFn.CAST_UNSIGNED)
    return (
        multiplies
        and signed
        and isinstance(widening, _SIGNED_WIDENINGS)
        and widening.operands[0] is producer.arguments[0]
        and end.operands[0] is widening.results[0]
        and widening.results[0].type == tensor_type(op.results[0]).element_type
    )


def with_unit_dimensions(
    value: SSAValue, shape: tuple[int, ...], builder: BufferBuilder
) -> SSAValue:
    """`value` in a shape that differs from its own only in dimensions of 1."""
    if shape_of(value) == shape:
        return value
    bare = tuple(extent for extent in shape if extent != 1)
    if shape_of(value) != bare:
        groups = _unit_groups(shape_of(value))
        value = builder.insert(
            tensor.CollapseShapeOp.get(value, groups, with_shape(value, bare))
        ).result
    if shape != bare:
        groups = ArrayAttr(ArrayAttr(IntegerAttr(d, i64) for d in g) for g in _unit_groups(shape))
        value = builder.insert(
            tensor.ExpandShapeOp(value, (), groups, shape, with_shape(value, shape))
        ).result
    return value


def _unit_groups(shape: Sequence[int]) -> list[list[int]]:
    """Each dimension of 1 goes with the next larger one, or else with the last."""
    groups: list[list[int]] = [[]]
    for dimension, extent in enumerate(shape):
        groups[-1].append(dimension)
        if extent != 1:
            groups.append([])
    trailing = groups.pop()
    if groups:
        groups[-1] += trailing
    return groups


def _attributes(op: Operation) -> dict[str, Attribute]:
    return {k: v for k, v in op.attributes.items() if k != "linalg.memoized_indexing_maps"}


def _generic(read: FusedRead) -> Operation:
    producer, consumer = read.producer, structure(read.consumer)
    body = Block()
    slots: dict[tuple[SSAValue, AffineMap], SSAValue] = {}
    elements: dict[SSAValue, SSAValue] = {}

    def take_input(value: SSAValue, map_: AffineMap, argument: SSAValue) -> None:
        if (value, map_) not in slots:
            slots[value, map_] = body.insert_arg(argument.type, len(body.args))
        elements[argument] = slots[value, map_]

    for index, value in enumerate(consumer.inputs):
        if index not in read.inputs:
            take_input(value, consumer.indexing_maps[index], consumer.arguments[index])
        elif index == read.inputs[0]:
            for source in zip(
                producer.inputs, read.source_maps(), producer.arguments, strict=False
            ):
                take_input(*source)
    for argument in consumer.arguments[len(consumer.inputs) :]:
        elements[argument] = body.insert_arg(argument.type, len(body.args))

    *work, end = ops_of(producer.body)
    for op in work:
        if isinstance(op, linalg.IndexOp):
            body.add_op(counter := _counter(read.place[op.dim.value.data]))
            counter.location = op.location
            elements[op.result] = counter.results[0]
        else:
            body.add_op(op.clone(elements))
    for index in read.inputs:
        elements[consumer.arguments[index]] = elements.get(end.operands[0], end.operands[0])
    body.add_ops([op.clone(elements) for op in ops_of(consumer.body)])

    maps = [*(map_ for _, map_ in slots), *consumer.indexing_maps[len(consumer.inputs) :]]
    fused = linalg.GenericOp(
        [value for value, _ in slots],
        consumer.outputs,
        Region(body),
        [AffineMapAttr(map_) for map_ in maps],
        [linalg.IteratorTypeAttr(kind) for kind in consumer.iterator_types],
        read.consumer.result_types,
    )
    fused.attributes = _attributes(read.consumer)
    return fused


def _counter(index: AffineExpr) -> Operation:
    if isinstance(index, AffineDimExpr):
        return linalg.IndexOp(index.position)
    return arith.ConstantOp(IntegerAttr(cast(AffineConstantExpr, index).value, IndexType()))
