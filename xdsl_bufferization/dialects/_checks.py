"""Constraints and checks that the verifiers of several dialects share."""

from collections.abc import Sequence
from math import prod
from typing import Any, Protocol, TypeAlias

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    I64,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    MemRefType,
    ShapedType,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
    i1,
)
from xdsl.dialects.utils import verify_dynamic_index_list
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import AnyOf, AttrConstraint, VarOperand, VerificationContext, base
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

AnyMemRef: TypeAlias = MemRefType | UnrankedMemRefType
AnyTensor: TypeAlias = TensorType | UnrankedTensorType


class _RankedOrNot(AnyOf[Any]):
    """Refuses any other type in the words of its first choice, as xDSL's ranked ops do."""

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        ranked, unranked = self.attr_constrs
        is_unranked = isinstance(attr, UnrankedMemRefType | UnrankedTensorType)
        (unranked if is_unranked else ranked).verify(attr, constraint_context)


ANY_MEMREF: AttrConstraint[AnyMemRef] = _RankedOrNot((base(MemRefType), base(UnrankedMemRefType)))
ANY_TENSOR: AttrConstraint[AnyTensor] = _RankedOrNot((base(TensorType), base(UnrankedTensorType)))


def require(holds: object, message: str) -> None:
    if not holds:
        raise VerifyException(message)


def expect(op: Operation, holds: object, expectation: str) -> None:
    """Fails verification unless `holds`. The message reads `'name' expects <expectation>`."""
    if not holds:
        raise VerifyException(f"'{op.name}' expects {expectation}")


def shape_of(type: Attribute) -> tuple[int, ...] | None:
    """The shape of a tensor or memref type, or `None` if it is unranked."""
    return type.get_shape() if isinstance(type, TensorType | MemRefType) else None


def value_shape(value: SSAValue) -> tuple[int, ...]:
    """The shape of a ranked tensor, memref or vector. Any other value has that of a scalar."""
    return value.type.get_shape() if isinstance(value.type, ShapedType) else ()


def element_of(type: Attribute) -> Attribute:
    assert isa(type, AnyTensor | AnyMemRef)
    return type.element_type


def check_same_elements(first: Attribute, second: Attribute) -> None:
    if element_of(first) != element_of(second):
        raise VerifyException(f"{first} and {second} must have the same element type")


def shapes_agree(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether the two shapes can be equal at run time."""
    return len(first) == len(second) and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(first, second, strict=True)
    )


def check_shapes_agree(first: Attribute, second: Attribute) -> None:
    a, b = shape_of(first), shape_of(second)
    if a is not None and b is not None and not shapes_agree(a, b):
        raise VerifyException(f"{first} and {second} must have the same shape")


def check_indices(indexed: SSAValue, indices: Sequence[SSAValue]) -> None:
    if len(shape_of(indexed.type) or ()) != len(indices):
        raise VerifyException(f"expected an index for each dimension of {indexed.type}")


def check_mixed_list(
    static: DenseArrayBase[IntegerType], dynamic: Sequence[SSAValue], name: str, length: int
) -> None:
    """Checks a list such as `[%a, 4]`, which is kept as an array and as operands."""
    require(len(static) == length, f"expected {length} {name}, but got {len(static)}")
    verify_dynamic_index_list(static.get_values(), dynamic, DYNAMIC_INDEX, f" in the {name}")


class SliceLists(Protocol):
    """An op with the lists `[offsets] [sizes] [strides]`."""

    offsets: VarOperand
    sizes: VarOperand
    strides: VarOperand
    static_offsets: DenseArrayBase[I64]
    static_sizes: DenseArrayBase[I64]
    static_strides: DenseArrayBase[I64]


def check_slice(op: SliceLists, whole: SSAValue, part: SSAValue) -> None:
    """Checks that the slice lies within `whole`, and that `part` has its sizes."""
    shape = value_shape(whole)
    check_mixed_list(op.static_offsets, op.offsets, "offsets", len(shape))
    check_mixed_list(op.static_sizes, op.sizes, "sizes", len(shape))
    check_mixed_list(op.static_strides, op.strides, "strides", len(shape))
    check_same_elements(part.type, whole.type)
    sizes = op.static_sizes.get_values()
    if not is_rank_reduction(value_shape(part), sizes, sizes):
        raise VerifyException(f"{part.type} must have the sizes of the slice, but for sizes of 1")
    offsets, strides = op.static_offsets.get_values(), op.static_strides.get_values()
    for extent, offset, size, stride in zip(shape, offsets, sizes, strides, strict=True):
        require(
            all(value >= 0 or value == DYNAMIC_INDEX for value in (offset, size)),
            "offsets and sizes must not be negative",
        )
        if DYNAMIC_INDEX in (extent, offset):
            continue
        # An empty slice may start at the very end.
        end = offset if size in (0, DYNAMIC_INDEX) else offset + 1
        if size > 0 and stride != DYNAMIC_INDEX:
            end = max(end, offset + (size - 1) * stride + 1)
        require(end <= extent, "the slice runs out of bounds")


def is_rank_reduction(
    reduced: Sequence[object], full: Sequence[object], sizes: Sequence[int]
) -> bool:
    """Whether `reduced` is `full` without some of the entries whose size is 1."""
    kept = 0
    for entry, size in zip(full, sizes, strict=True):
        if kept < len(reduced) and reduced[kept] == entry:
            kept += 1
        elif size != 1:
            return False
    return kept == len(reduced)


def check_alignment(alignment: IntegerAttr | None) -> None:
    if alignment is not None:
        value = alignment.value.data
        require(value > 0 and value.bit_count() == 1, f"alignment {value} is not a power of 2")


def check_reshape(source: Attribute, shape: Attribute, result: Attribute) -> None:
    """Checks a reshape whose new sizes are the elements of `shape`."""
    check_same_elements(source, result)
    lengths = shape_of(shape) or ()
    require(len(lengths) == 1, "the shape operand must have rank one")
    if (result_shape := shape_of(result)) is not None:
        require(
            lengths == (len(result_shape),),
            "length of shape operand differs from the rank of the result",
        )


def element_count(type: Attribute) -> int | None:
    """How many elements a tensor or memref has, if its type says."""
    shape = shape_of(type)
    return None if shape is None or DYNAMIC_INDEX in shape else prod(shape)


def booleans_like(kind: Attribute) -> Attribute:
    """`i1`, or a vector or tensor of it in the shape of `kind`."""
    if isinstance(kind, VectorType):
        return VectorType(i1, kind.shape, kind.scalable_dims)
    if isinstance(kind, TensorType):
        return TensorType(i1, kind.shape, kind.encoding)
    return i1
