"""Finds the parts of an insertion's destination that a copy of it must hold.

    %u = tensor.insert_slice %s into %t[0] [6] [1] : tensor<6xf32> into tensor<8xf32>

Out of place, only the last two elements of %t need to be copied.
"""

from math import prod
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces import Access, BufferType, DestinationModel, Slice, ViewModel
from xdsl_bufferization.interfaces.slices import constant_of, static
from xdsl_bufferization.interfaces.types import Numbers, product
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.program import TensorProgram

_MOST_PARTS = 4


def parts_to_copy(program: TensorProgram, op: Operation, index: int) -> list[Slice] | None:
    """`None` is the whole."""
    model = program.models[op]
    if not isinstance(model, DestinationModel) or len(op.results) != 1:
        return None
    if index not in model.destinations(op) or model.reads_destination(op, index):
        return None
    shape = BufferType.of(operands_of(op)[index].type).shape
    if (used := _used_parts(program, op.results[0], shape)) is not None:
        return used
    replaced = model.part(op, index) if model.overwrites(op, index) else None
    return None if replaced is None else _around(replaced, shape)


def _used_parts(program: TensorProgram, result: SSAValue, shape: Numbers) -> list[Slice] | None:
    """The few fixed parts through which alone `result` is used, if they are less than it."""
    elements: dict[Slice, int] = {}
    for use in result.uses:
        user, model = use.operation, program.models.get(use.operation)
        if isinstance(model, ViewModel):
            part = model.slice(user) if use.index == 0 else None
        elif model is not None and (part := model.part(user, use.index)) is not None:
            part = part if model.accesses(user)[use.index] is Access.READ else None
        else:
            part = None
        if part is None or len(elements) > _MOST_PARTS:
            return None
        rows = [tuple(map(constant_of, row)) for row in part]
        if any(None in row for row in rows):
            return None
        fixed = cast(list[tuple[int, ...]], rows)
        # The reader may stand under a condition that keeps it within bounds.
        for offset, size, stride, extent in zip(*fixed, shape, strict=True):
            if not (extent and stride > 0 and 0 <= offset <= extent - 1 - (size - 1) * stride):
                return None
        elements[Slice(*fixed)] = prod(fixed[1])
    return list(elements) if sum(elements.values()) < (product(shape) or 0) else None


def _around(part: Slice, shape: Numbers) -> list[Slice] | None:
    """Boxes that cover all but `part`, where that saves a fair share of a copy."""
    offsets = [constant_of(offset) for offset in part.offsets]
    sizes, whole = static(part.sizes), product(shape)
    if not whole or None in offsets or None in sizes or set(part.strides) != {1}:
        return None
    if 4 * (product(sizes) or 0) < whole:
        return None
    boxes: list[Slice] = []
    # Each axis adds the box before the part and the one after, and then narrows to the part.
    starts, extents = [0] * len(shape), cast(list[int], list(shape))
    for axis, total in enumerate(cast(tuple[int, ...], shape)):
        offset = cast(int, offsets[axis])
        end = min(offset + cast(int, sizes[axis]), total)
        if not 0 <= offset <= end:
            return None  # A transfer may start out of bounds.
        for start, extent in ((0, offset), (end, total - end)):
            if extent > 0:
                starts[axis], extents[axis] = start, extent
                boxes.append(Slice.box(starts, extents))
        starts[axis], extents[axis] = offset, end - offset
        if end == offset:
            break
    return boxes
