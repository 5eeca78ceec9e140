"""The layouts, memory spaces and globals of memref ops. A foreign layout passes unchecked."""

from typing import cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    MemRefType,
    StridedLayoutAttr,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import SymbolTable
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.memref_types import has_identity_layout, layout_of, memory_space_of
from xdsl_bufferization.dialects import layouts, memref
from xdsl_bufferization.dialects._checks import (
    check_alignment,
    check_indices,
    check_same_elements,
    check_shapes_agree,
    is_rank_reduction,
    require,
    value_shape,
)
from xdsl_bufferization.dialects.layouts import StridedLayout, groups_of, is_foreign, numbers
from xdsl_bufferization.dialects.validation import _shapes  # noqa: F401  # pyright: ignore[reportUnusedImport]
from xdsl_bufferization.dialects.validation._table import rule


def _type(value: SSAValue) -> MemRefType:
    return cast(MemRefType, value.type)


def _strided(type: MemRefType) -> StridedLayout:
    if (layout := layouts.strided_layout(type)) is None:
        raise VerifyException(f"{type} must have a strided layout")
    return layout


def check_layouts(op: Operation) -> None:
    """For any op: each buffer that it defines has a layout of its own rank."""
    arguments = (arg for region in op.regions for block in region.blocks for arg in block.args)
    for value in (*op.results, *arguments):
        if not isinstance(value.type, MemRefType):
            continue
        type = _type(value)
        if isinstance(type.layout, StridedLayoutAttr):
            rank = len(type.layout.strides)
        elif isinstance(type.layout, AffineMapAttr):
            rank = type.layout.data.num_dims
        else:
            continue
        if rank != type.get_num_dims():
            raise VerifyException(f"the layout of {type} has another rank than its shape")


@rule(
    memref.CastOp,
    memref.CollapseShapeOp,
    memref.ExpandShapeOp,
    memref.ExtractStridedMetaDataOp,
    memref.ReinterpretCastOp,
    memref.SubviewOp,
)
def _same_memory(op: memref.CastOp) -> None:
    source, result = _type(op.operands[0]), _type(op.results[0])
    check_same_elements(source, result)
    require(
        memory_space_of(source) == memory_space_of(result),
        "source and result must be in the same memory space",
    )


@rule(memref.CastOp)
def _cast(op: memref.CastOp) -> None:
    source, result = op.source.type, op.dest.type
    check_shapes_agree(source, result)
    if not isa(source, MemRefType) or not isa(result, MemRefType):
        both = isinstance(source, UnrankedMemRefType) and isinstance(result, UnrankedMemRefType)
        require(not both, "source or result must be ranked")
        return
    if layout_of(source) == layout_of(result) or is_foreign(source) or is_foreign(result):
        return
    old, new = _strided(source), _strided(result)
    # The stride of a size of 1 means nothing.
    dims = zip(old.strides, new.strides, source.get_shape(), result.get_shape(), strict=True)
    pairs = [(old.offset, new.offset), *((a, b) for a, b, *sizes in dims if 1 not in sizes)]
    if any(None not in (a, b) and a != b for a, b in pairs):
        raise VerifyException(f"the layouts of {source} and {result} contradict each other")


@rule(memref.MemorySpaceCastOp)
def _memory_space_cast(op: memref.MemorySpaceCastOp) -> None:
    source, result = op.source.type, op.dest.type
    if isa(source, MemRefType) and isa(result, MemRefType):
        require(layout_of(source) == layout_of(result), "the layout must stay the same")


@rule(memref.SubviewOp)
def _subview(op: memref.SubviewOp) -> None:
    source, result = _type(op.source), _type(op.result)
    if is_foreign(source) or is_foreign(result):
        return
    offsets, steps = (numbers(part.get_values()) for part in (op.static_offsets, op.static_strides))
    expected, found = layouts.subview_layout(_strided(source), offsets, steps), _strided(result)
    sizes = op.static_sizes.get_values()
    if found.offset != expected.offset or not is_rank_reduction(
        list(zip(result.get_shape(), found.strides, strict=True)),
        list(zip(sizes, expected.strides, strict=True)),
        sizes,
    ):
        raise VerifyException(f"expected the layout {expected.attribute()}, but got {result}")


@rule(memref.CollapseShapeOp, memref.ExpandShapeOp)
def _reshape(op: memref.CollapseShapeOp | memref.ExpandShapeOp) -> None:
    source, result = _type(op.src), _type(op.result)
    if is_foreign(source):
        return
    if has_identity_layout(source):
        plain = MemRefType(result.element_type, result.shape, memory_space=result.memory_space)
        require(result == plain, "the result must have no layout, as the source's is the identity")
        return
    if isinstance(op, memref.ExpandShapeOp):
        shape = numbers(result.get_shape())
        expected = layouts.expanded_layout(_strided(source), groups_of(op), shape)
    else:
        shape = numbers(source.get_shape())
        expected = layouts.collapsed_layout(_strided(source), groups_of(op), shape)
    if expected is None:
        raise VerifyException(f"the dimensions of a group are not contiguous in {source}")
    if result.layout != expected.attribute():
        raise VerifyException(f"expected the layout {expected.attribute()}, but got {result}")


@rule(memref.ReinterpretCastOp)
def _reinterpret_cast(op: memref.ReinterpretCastOp) -> None:
    result = _type(op.result)
    require(
        (len(op.static_offsets), len(op.static_strides)) == (1, result.get_num_dims()),
        "expected one offset, and a stride for each dimension",
    )
    if is_foreign(result):
        return
    layout = _strided(result)
    said = (layout.offset, *numbers(result.get_shape()), *layout.strides)
    parts = (op.static_offsets, op.static_sizes, op.static_strides)
    given = [entry for part in parts for entry in part.get_values()]
    if any(number not in (None, entry) for number, entry in zip(said, given, strict=True)):
        raise VerifyException(f"the offset, sizes and strides must be those that {result} states")


@rule(memref.TransposeOp, memref.ExtractStridedMetaDataOp)
def _of_a_strided_buffer(op: memref.TransposeOp | memref.ExtractStridedMetaDataOp) -> None:
    for type in map(_type, (op.source, op.results[0])):
        if not is_foreign(type):
            _strided(type)


@rule(memref.ExtractStridedMetaDataOp)
def _metadata(op: memref.ExtractStridedMetaDataOp) -> None:
    base = _type(op.base_buffer)
    require(
        not base.get_shape() and has_identity_layout(base),
        "the base buffer must have rank 0, and no layout",
    )
    require(len(op.sizes) == len(value_shape(op.source)), "expected a size for each dimension")


@rule(memref.AllocOp, memref.AllocaOp)
def _allocation(op: memref.AllocOp | memref.AllocaOp) -> None:
    check_alignment(op.alignment)
    type = _type(op.memref)
    if isinstance(layout := type.layout, StridedLayoutAttr):
        symbols = [*layout.get_strides(), layout.get_offset()].count(None)
    else:
        symbols = layout.data.num_symbols if isinstance(layout, AffineMapAttr) else 0
    require(
        is_foreign(type) or len(op.symbol_operands) == symbols,
        "expected an operand for each symbol of the layout",
    )


@rule(memref.AssumeAlignmentOp)
def _assumption(op: memref.AssumeAlignmentOp) -> None:
    check_alignment(op.alignment)


@rule(memref.AtomicRMWOp)
def _atomic(op: memref.AtomicRMWOp) -> None:
    check_indices(op.memref, op.indices)


@rule(memref.GlobalOp)
def _global(op: memref.GlobalOp) -> None:
    type: Attribute = op.type
    require(DYNAMIC_INDEX not in op.type.get_shape(), "a global must have a static shape")
    if isinstance(value := op.initial_value, DenseIntOrFPElementsAttr | DenseResourceAttr):
        check_same_elements(value.type, type)
        check_shapes_agree(value.type, type)


@rule(memref.GetGlobalOp)
def _get_global(op: memref.GetGlobalOp) -> None:
    found = SymbolTable.lookup_symbol(op, op.name_)
    if not isinstance(found, memref.GlobalOp):
        raise VerifyException(f"{op.name_} is no memref.global")
    if found.type != op.memref.type:
        raise VerifyException(f"{op.name_} has the type {found.type}, not {op.memref.type}")
