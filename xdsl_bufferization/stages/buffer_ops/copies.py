"""Spells out a copy as loops."""

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.dialects import memref, scf
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.raw import operands_of


def expand_copy(op: Operation, builder: BufferBuilder) -> None:
    source, target = operands_of(op)
    source_type, target_type = BufferType.of(source.type), BufferType.of(target.type)
    if not (source_type.ranked and target_type.ranked):
        raise BufferizationError.at(
            op, "copies a buffer of unknown rank, which no loops can. Cast it to its rank first."
        )
    sizes = [
        builder.size(source, axis) if size is None else size
        for axis, size in enumerate(target_type.shape)
    ]
    indices: list[SSAValue] = []
    for size in sizes:
        if size == 1:
            indices.append(builder.index(0))
            continue
        body = Block([terminator := scf.YieldOp()], arg_types=[IndexType()])
        terminator.location = op.location
        start, end, step = builder.index(0), builder.index(size), builder.index(1)
        builder.insert(scf.ForOp(start, end, step, (), Region(body)))
        builder = builder.before(terminator)
        indices.append(body.args[0])
    load = memref.LoadOp.create(operands=[source, *indices], result_types=[source_type.element])
    builder.insert(memref.StoreOp.create(operands=[builder.insert(load).res, target, *indices]))
