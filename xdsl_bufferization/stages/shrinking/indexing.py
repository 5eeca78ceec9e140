"""What the indexing maps and the body of a structured op say."""

from math import prod
from typing import NamedTuple, cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, NoneAttr, TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
)

from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS, Structure, structure
from xdsl_bufferization.interfaces.data import DestinationModel
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.models.lookup import model_of

_STRUCTURED = frozenset(STRUCTURED_OPS)


def tensor_type(value: SSAValue) -> TensorType[Attribute]:
    return cast(TensorType[Attribute], value.type)


def shape_of(value: SSAValue) -> tuple[int, ...]:
    """Empty for a scalar."""
    return tensor_type(value).get_shape() if type(value.type) is TensorType else ()


def with_shape(value: SSAValue, shape: tuple[int, ...]) -> TensorType[Attribute]:
    return TensorType(tensor_type(value).element_type, shape)


def has_plain_tensors(op: Operation) -> bool:
    """Whether it has no buffer, and each of its tensors has a rank and no encoding."""
    return all(
        type(value.type) is TensorType and isinstance(tensor_type(value).encoding, NoneAttr)
        for value in (*operands_of(op), *op.results)
        if is_tensor(value) or is_buffer(value)
    )


def tensor_structure(op: Operation) -> Structure | None:
    """The structure of a structured op on plain tensors, which its maps and body say all of."""
    if type(op) not in _STRUCTURED or not op.results or not has_plain_tensors(op):
        return None
    if "library_call" in op.properties:
        return None
    found = structure(op)
    return None if any(map_.num_symbols for map_ in found.indexing_maps) else found


def is_elementwise(op: Operation, producer: Structure) -> bool:
    """Whether each element of its one result is computed once, from one element of each input."""
    model = model_of(op)
    if len(op.results) != 1 or not isinstance(model, DestinationModel):
        return False
    indices = [index for map_ in producer.indexing_maps for index in map_.results]
    return (
        model.overwrites(op, len(producer.inputs))
        and all(isinstance(index, AffineDimExpr | AffineConstantExpr) for index in indices)
        and not any(inner.regions for inner in ops_of(producer.body))
    )


def loop_extents(op: Structure) -> list[int]:
    """The number of iterations of each loop, or `DYNAMIC_INDEX`."""
    extents = [DYNAMIC_INDEX] * len(op.iterator_types)
    for value, map_ in zip((*op.inputs, *op.outputs), op.indexing_maps, strict=True):
        for index, extent in zip(map_.results, shape_of(value), strict=True):
            if isinstance(index, AffineDimExpr) and extent != DYNAMIC_INDEX:
                extents[index.position] = extent
    return extents


def arithmetic_of(op: Operation) -> int:
    """How many scalar ops a static op runs. Moving elements counts as none."""
    if (found := tensor_structure(op)) is not None:
        return prod(loop_extents(found)) * (len(found.body.ops) - 1)
    return 4 * prod(shape_of(op.results[0])) if op.name == "linalg.softmax" else 0


class LinearIndex(NamedTuple):
    """`constant` plus each loop's counter times its factor."""

    factors: dict[int, int]
    constant: int = 0


def linear_index(index: AffineExpr) -> LinearIndex | None:
    """None for an index that divides, or that goes down anywhere."""
    if isinstance(index, AffineDimExpr):
        return LinearIndex({index.position: 1})
    if isinstance(index, AffineConstantExpr):
        return LinearIndex({}, index.value) if index.value >= 0 else None
    if not isinstance(index, AffineBinaryOpExpr):
        return None
    left, right = linear_index(index.lhs), linear_index(index.rhs)
    if left is None or right is None:
        return None
    if index.kind is AffineBinaryOpKind.Add:
        loops = left.factors | right.factors
        factors = {loop: left.factors.get(loop, 0) + right.factors.get(loop, 0) for loop in loops}
        return LinearIndex(factors, left.constant + right.constant)
    if index.kind is AffineBinaryOpKind.Mul and not right.factors and right.constant:
        factors = {loop: factor * right.constant for loop, factor in left.factors.items()}
        return LinearIndex(factors, left.constant * right.constant)
    return None
