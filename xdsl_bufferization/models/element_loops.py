"""Builds the `linalg.generic` that computes a buffer one element at a time."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Block, Region, SSAValue
from xdsl.ir.affine import AffineMap

from xdsl_bufferization.dialects import arith, linalg, memref, scf
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.raw import operands_of, ops_of

Compute = Callable[[BufferBuilder, Sequence[SSAValue]], SSAValue]


def map_elements(
    builder: BufferBuilder,
    inputs: Sequence[SSAValue],
    outputs: Sequence[SSAValue],
    compute: Callable[[BufferBuilder, Sequence[SSAValue]], Sequence[SSAValue]],
) -> None:
    """`compute` gets one element of each input and output, and gives a new one for each output."""
    buffers = [*inputs, *outputs]
    body = Block(arg_types=[BufferType.of(buffer.type).element for buffer in buffers])
    body.add_op(end := linalg.YieldOp())
    end.location = builder.anchor.location
    end.operands = compute(builder.before(end), body.args)
    rank = len(BufferType.of(outputs[0].type).shape)
    maps = [AffineMapAttr(AffineMap.identity(rank))] * len(buffers)
    iterators = [IteratorTypeAttr.parallel()] * rank
    builder.insert(linalg.GenericOp(inputs, outputs, Region(body), maps, iterators))


def generate(builder: BufferBuilder, output: SSAValue, compute: Compute) -> None:
    """`compute` gets the indices of an element, and gives that element."""
    rank = len(BufferType.of(output.type).shape)

    def from_indices(inner: BufferBuilder, _: Sequence[SSAValue]) -> list[SSAValue]:
        return [compute(inner, [inner.insert(linalg.IndexOp(i)).result for i in range(rank)])]

    map_elements(builder, (), [output], from_indices)


def inline(builder: BufferBuilder, body: Block, arguments: Sequence[SSAValue]) -> SSAValue:
    """Moves the ops of `body` to the builder, and returns the value that it yields."""
    for parameter, argument in zip(body.args, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *ops, end = ops_of(body)
    for op in ops:
        location = op.location
        op.detach()
        builder.insert(op).location = location
    return operands_of(end)[0]


def load(builder: BufferBuilder, buffer: SSAValue, indices: Sequence[SSAValue]) -> SSAValue:
    element = BufferType.of(buffer.type).element
    op = memref.LoadOp.create(operands=[buffer, *indices], result_types=[element])
    return builder.insert(op).results[0]


def if_below(
    builder: BufferBuilder,
    bounds: Sequence[tuple[SSAValue, SSAValue]],
    inside: Callable[[BufferBuilder], SSAValue],
    outside: Callable[[BufferBuilder], SSAValue],
) -> SSAValue:
    """`inside` where each index is below its bound, compared unsigned, and else `outside`."""
    tests = [builder.insert(arith.CmpiOp(index, bound, "ult")).result for index, bound in bounds]
    if not tests:
        return inside(builder)
    condition = tests[0]
    for test in tests[1:]:
        condition = builder.insert(arith.AndIOp(condition, test)).result
    ends = [scf.YieldOp(), scf.YieldOp()]
    regions = [Region(Block([end])) for end in ends]
    for end, compute in zip(ends, (inside, outside), strict=True):
        end.location = builder.anchor.location
        end.operands = [compute(builder.before(end))]
    return builder.insert(
        scf.IfOp(condition, ends[0].operand_types, regions[0], regions[1])
    ).results[0]
