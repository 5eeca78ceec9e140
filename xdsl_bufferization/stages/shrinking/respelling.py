"""Says the same with other ops, where the means would not see through the given ones."""

from collections.abc import Iterator
from itertools import accumulate, islice
from math import prod
from typing import cast

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from xdsl_bufferization.analysis.live_tensors import LiveTensors
from xdsl_bufferization.dialects import linalg, tensor
from xdsl_bufferization.dialects.linalg.structured import Structure
from xdsl_bufferization.interfaces.builder import BufferBuilder, segment_sizes, slice_properties
from xdsl_bufferization.interfaces.slices import Slice, constant_of
from xdsl_bufferization.ir.raw import ops_of
from xdsl_bufferization.models.lookup import fill_value
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.shrinking.editing import erase_with_operands
from xdsl_bufferization.stages.shrinking.fusion import with_unit_dimensions
from xdsl_bufferization.stages.shrinking.indexing import (
    has_plain_tensors,
    is_elementwise,
    shape_of,
    tensor_structure,
    tensor_type,
    with_shape,
)

_MOST_SLICES = 16


def spell_pads(live: LiveTensors, limit: int, rewriter: IRRewriter) -> int:
    """Turns a tensor that is inserted into a fill into a `tensor.pad`. Returns how many."""
    return sum(_as_pad(op, rewriter) for op in list(_makers_above(live, limit)))


def slice_first(live: LiveTensors, limit: int, rewriter: IRRewriter) -> int:
    """Lets an elementwise op compute only the slices that are taken of it. Returns how many.

    Backward, so that a slice moves up a whole chain. An op that runs in place has nothing to save.
    """
    makers = (op for op in _makers_above(live, limit) if op.results[0] not in live.host)
    return sum(_on_slices(op, rewriter) for op in reversed(list(makers)))


def _makers_above(live: LiveTensors, limit: int) -> Iterator[Operation]:
    """The ops whose first tensor is live at a moment above `limit`."""
    too_high = list(accumulate((height > limit for height in live.during), initial=0))
    for position, step in enumerate(live.steps):
        if step.new:
            end = min(live.storage[step.new[0].value].last + 1, len(live.steps))
            if too_high[end] > too_high[position]:
                yield step.op


def _known_slice(op: Operation, first: int = 1) -> list[list[int]] | None:
    """Its offsets, sizes and strides, if all are constants and it has no dynamic tensor."""
    lists = [list(map(constant_of, indices)) for indices in Slice.of(op, first)]
    extents = [
        extent for value in (*op.operands[:first], *op.results) for extent in shape_of(value)
    ]
    if not has_plain_tensors(op) or min(extents, default=0) <= 0:
        return None
    return None if any(None in numbers for numbers in lists) else cast(list[list[int]], lists)


def _as_pad(op: Operation, rewriter: IRRewriter) -> bool:
    if not isinstance(op, tensor.InsertSliceOp) or (part := _known_slice(op, 2)) is None:
        return False
    (low, sizes, strides), whole = part, tensor_type(op.result)
    scalar = fill_value(op.dest.owner) if isinstance(op.dest.owner, Operation) else None
    if scalar is None or scalar.type != whole.element_type or set(strides) != {1}:
        return False
    high = [extent - a - b for extent, a, b in zip(whole.get_shape(), low, sizes, strict=True)]
    if min(*low, *high) < 0:
        return False
    builder = rewriter.builder(op)
    body = Block([tensor.YieldOp(scalar)], arg_types=[IndexType()] * len(low))
    source = with_unit_dimensions(op.source, tuple(sizes), builder)
    pad = builder.insert(tensor.PadOp(source, (), (), Region(body), low, high, whole))
    _replace(op, pad.result, rewriter)
    return True


def _on_slices(op: Operation, rewriter: IRRewriter) -> bool:
    producer = tensor_structure(op) if op.parent else None
    if producer is None or not is_elementwise(op, producer):
        return False
    # Indices would shift, and an assertion would miss elements.
    if any(isinstance(o, linalg.IndexOp) or o.name == "cf.assert" for o in ops_of(producer.body)):
        return False
    users = [use.operation for use in islice(op.results[0].uses, _MOST_SLICES + 1)]
    parts = [p for u in users if isinstance(u, tensor.ExtractSliceOp) and (p := _known_slice(u))]
    if not 0 < len(parts) == len(users) <= _MOST_SLICES:
        return False
    if sum(prod(sizes) for _, sizes, _ in parts) > prod(shape_of(op.results[0])):
        return False
    if any(extent <= 0 for value in producer.inputs for extent in shape_of(value)):
        return False
    builder = rewriter.builder(op)
    results = [_compute_part(op, producer, Slice(*map(tuple, part)), builder) for part in parts]
    results = [
        with_unit_dimensions(result, shape_of(user.results[0]), builder)
        for user, result in zip(users, results, strict=True)
    ]
    for user, result in zip(users, results, strict=True):
        _replace(user, result, rewriter)
    erase_with_operands(op, rewriter)
    return True


def _compute_part(
    op: Operation, producer: Structure, part: Slice, builder: BufferBuilder
) -> SSAValue:
    *maps, written = producer.indexing_maps
    inputs = [
        _read_part(value, map_, written, part, builder)
        for value, map_ in zip(producer.inputs, maps, strict=True)
    ]
    type_ = with_shape(op.results[0], cast(tuple[int, ...], part.sizes))
    smaller = type(op).create(
        operands=[*inputs, builder.insert(tensor.EmptyOp((), type_)).tensor],
        result_types=[type_],
        properties=op.properties,
        attributes=op.attributes,
        regions=[region.clone() for region in op.regions],
    )
    return builder.insert(smaller).results[0]


def _read_part(
    value: SSAValue, read: AffineMap, written: AffineMap, part: Slice, builder: BufferBuilder
) -> SSAValue:
    """What an elementwise op needs of the input `value` for this part of its result."""
    loops = dict(zip(written.results, zip(*part, strict=True), strict=True))
    whole = [(0, extent, 1) for extent in shape_of(value)]
    ranges = [
        loops[index] if isinstance(index, AffineDimExpr) else all_rows
        for index, all_rows in zip(read.results, whole, strict=True)
    ]
    if ranges == whole:
        return value
    needed = Slice(*zip(*ranges, strict=True))
    extraction = tensor.ExtractSliceOp.create(
        operands=[value],
        result_types=[with_shape(value, cast(tuple[int, ...], needed.sizes))],
        properties=slice_properties(needed)[0] | {"operandSegmentSizes": segment_sizes(1, 0, 0, 0)},
    )
    return builder.insert(extraction).results[0]


def _replace(op: Operation, value: SSAValue, rewriter: IRRewriter) -> None:
    value.name_hint = op.results[0].name_hint
    rewriter.replace_all_uses(op.results[0], value)
    erase_with_operands(op, rewriter)
