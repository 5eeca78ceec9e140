"""The ways in which one op can be cut into strips that are computed apart.

Only a parallel loop is ever cut, so each element is computed by the same scalar ops in the same
order as before.
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple, cast

from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation
from xdsl.ir.affine import AffineDimExpr, AffineMap

from xdsl_bufferization.dialects import linalg, tensor
from xdsl_bufferization.dialects.linalg.structured import Structure
from xdsl_bufferization.interfaces.slices import Slice
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.shrinking.indexing import (
    has_plain_tensors,
    linear_index,
    loop_extents,
    shape_of,
    tensor_structure,
)
from xdsl_bufferization.stages.shrinking.windows import Reach

RESHAPES = (tensor.CollapseShapeOp, tensor.ExpandShapeOp, tensor.ReshapeOp, tensor.CastOp)
"""They keep the elements of their first operand in order."""

_MOST_OPERANDS = 32


class Axis(NamedTuple):
    extent: int
    results: Sequence[int]
    """The dimension that is cut in each result."""
    operands: Sequence[Reach | None]
    """None for an operand that each strip needs whole."""
    loop: int | None = None
    """The loop of a structured op that is cut."""


def axes_of(op: Operation) -> list[Axis]:
    """Outer dimensions first. An op with a dynamic or empty tensor has none."""
    values = (*operands_of(op), *op.results)
    if not op.results or len(values) > _MOST_OPERANDS or not has_plain_tensors(op):
        return []
    # The rows that a strip's own pad takes are a slice of dynamic size. Those can be cut again.
    if isinstance(op, tensor.PadOp | tensor.ExtractSliceOp):
        values = op.results if isinstance(op, tensor.PadOp) else (op.source,)
    if any(extent <= 0 for value in values for extent in shape_of(value)):
        return []
    if (structured := tensor_structure(op)) is not None:
        # The body of a named op cannot be told where its strip starts.
        counts = any(isinstance(inner, linalg.IndexOp) for inner in structured.body.ops)
        if counts and op.name in linalg.NAMED_OPS:
            return []
        axes = [_loop_axis(structured, index) for index in _written_loops(structured)]
    else:
        axes = [_other_axis(op, dimension) for dimension in range(len(shape_of(op.results[0])))]
    return [axis for axis in axes if axis is not None and axis.extent > 1]


def _written_loops(op: Structure) -> list[int]:
    indices = op.indexing_maps[len(op.inputs)].results
    loops = [index.position for index in indices if isinstance(index, AffineDimExpr)]
    return [loop for loop in loops if op.iterator_types[loop] is linalg.IteratorType.PARALLEL]


def _loop_axis(op: Structure, loop: int) -> Axis | None:
    extents = loop_extents(op)
    reaches: list[Reach | None] = []
    for map_ in op.indexing_maps:
        dimensions = [i for i, index in enumerate(map_.results) if loop in index.used_dims()]
        reach = _reach(map_, dimensions[0], loop, extents) if len(dimensions) == 1 else None
        if dimensions and reach is None:
            return None
        reaches.append(reach)
    outputs = reaches[len(op.inputs) :]
    results = [reach.dimension for reach in outputs if reach and reach == Reach(reach.dimension)]
    return Axis(extents[loop], results, reaches, loop) if len(results) == len(outputs) else None


def _reach(map_: AffineMap, dimension: int, loop: int, extents: Sequence[int]) -> Reach | None:
    """For a convolution's `2 * row + kernel_row`, a scale of 2 and a span of the kernel's rows."""
    if (index := linear_index(map_.results[dimension])) is None:
        return None
    others = [factor * (extents[i] - 1) for i, factor in index.factors.items() if i != loop]
    if any(distance < 0 for distance in others):
        return None
    return Reach(dimension, index.factors[loop], index.constant + sum(others) + 1)


def _other_axis(op: Operation, dimension: int) -> Axis | None:
    reach: Reach | None = None
    if isinstance(op, RESHAPES):
        reach = _reshaped(shape_of(op.results[0]), dimension, shape_of(op.operands[0]))
    elif isinstance(op, tensor.PadOp):
        uniform = all(argument.first_use is None for argument in op.region.block.args)
        low, high = op.static_low.get_values()[dimension], op.static_high.get_values()[dimension]
        if uniform and min(low, high) >= 0 and shape_of(op.source)[dimension] > 0:
            reach = Reach(dimension, shift=-low)
    elif isinstance(op, tensor.ExtractSliceOp):
        source, part = shape_of(op.source), Slice.of(op)
        plain = len(source) == len(shape_of(op.result)) and part.offsets[dimension] == 0
        if plain and part.sizes[dimension] == source[dimension] and part.strides[dimension] == 1:
            reach = Reach(dimension)
    elif isinstance(op, tensor.ConcatOp | linalg.SoftmaxOp):
        along = op.properties["dim" if isinstance(op, tensor.ConcatOp) else "dimension"]
        if dimension != cast(IntegerAttr, along).value.data:
            reach = Reach(dimension)
    elif op.dialect_name() in ("arith", "math") and any(map(shape_of, op.operands)):
        reach = Reach(dimension)
    if reach is None:
        return None
    reaches = [reach if shape_of(operand) else None for operand in operands_of(op)]
    if isinstance(op, tensor.ReshapeOp):
        reaches[1] = None
    return Axis(shape_of(op.results[0])[dimension], [dimension] * len(op.results), reaches)


def _reshaped(result: Sequence[int], dimension: int, source: Sequence[int]) -> Reach | None:
    """Strips carry over to the dimension that has as many elements outside it.

    From 6x64 to 384, a row becomes 64 rows. A strip of the 64 is no strip of the 384.
    """
    outside, row = prod(result[:dimension]), prod(result[dimension + 1 :])
    for candidate, extent in enumerate(source):
        if extent > 1 and prod(source[:candidate]) == outside:
            return Reach(candidate, row, row, divisor=prod(source[candidate + 1 :]))
    return None
