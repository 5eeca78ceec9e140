"""Compares slices as ranges. Every answer is a proof: where in doubt, it is no."""

from collections.abc import Hashable
from math import gcd
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AffineMapAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from xdsl_bufferization.interfaces.slices import Index, Slice, constant_of
from xdsl_bufferization.ir.raw import operands_of

_DEPTH = 4
"""How many ops of index arithmetic are looked through."""


class Sum(NamedTuple):
    """An index as a constant plus multiples of unknowns. Equal sums are equal at run time."""

    constant: int
    terms: frozenset[tuple[Hashable, int]] = frozenset()

    def plus(self, other: "Sum", factor: int = 1) -> "Sum":
        constant = self.constant + factor * other.constant
        if not other.terms:
            return Sum(constant, self.terms)
        terms = dict(self.terms)
        for unknown, count in other.terms:
            terms[unknown] = terms.get(unknown, 0) + factor * count
        return Sum(constant, frozenset(term for term in terms.items() if term[1]))

    def times(self, other: "Sum") -> "Sum":
        if self.terms and other.terms:
            return _unknown(("*", self, other))
        return Sum(0).plus(*((self, other.constant) if self.terms else (other, self.constant)))


def _unknown(key: Hashable) -> Sum:
    return Sum(0, frozenset([(key, 1)]))


def sum_of(index: Index, depth: int = _DEPTH) -> Sum:
    if (constant := constant_of(index)) is not None:
        return Sum(constant)
    op = cast(SSAValue, index).owner
    if depth and isinstance(op, Operation) and op.name in _ARITHMETIC:
        parts = [sum_of(operand, depth - 1) for operand in operands_of(op)]
        if op.name == "arith.muli":
            return parts[0].times(parts[1])
        if op.name in ("arith.addi", "arith.subi"):
            return parts[0].plus(parts[1], 1 if op.name == "arith.addi" else -1)
        map_ = cast(AffineMapAttr, op.properties["map"]).data
        results = [_affine_sum(result, parts, map_.num_dims) for result in map_.results]
        return results[0] if len(results) == 1 else _unknown((op.name, *results))
    return _unknown(index)


_ARITHMETIC = ("arith.addi", "arith.subi", "arith.muli", "affine.apply", "affine.min", "affine.max")


def _affine_sum(expression: AffineExpr, operands: list[Sum], dimensions: int) -> Sum:
    if isinstance(expression, AffineConstantExpr):
        return Sum(expression.value)
    if isinstance(expression, AffineDimExpr):
        return operands[expression.position]
    if isinstance(expression, AffineSymExpr):
        return operands[dimensions + expression.position]
    binary = cast(AffineBinaryOpExpr, expression)
    a, b = (_affine_sum(side, operands, dimensions) for side in (binary.lhs, binary.rhs))
    if binary.kind is AffineBinaryOpKind.Add:
        return a.plus(b)
    return a.times(b) if binary.kind is AffineBinaryOpKind.Mul else _unknown((binary.kind, a, b))


class Range(NamedTuple):
    """One dimension of a slice."""

    offset: Sum
    size: Sum
    stride: Sum

    def last(self) -> Sum | None:
        """The highest element, where the stride is known to be positive."""
        if self.stride.terms or self.stride.constant <= 0:
            return None
        return self.offset.plus(self.size.plus(Sum(-1)), self.stride.constant)


Ranges = tuple[Range, ...]
"""A slice in normal form: equal ones are the same part at run time.

Compare two only where their index values have the same meaning, as within one loop iteration.
"""


def ranges_of(part: Slice) -> Ranges:
    return tuple(
        [
            Range(sum_of(offset), sum_of(size), sum_of(stride))
            for offset, size, stride in zip(*part, strict=True)
        ]
    )


def _at_most(a: Sum | None, b: Sum | None, gap: int = 0) -> bool:
    if a is None or b is None or a.constant + gap > b.constant:
        return False
    return a.terms == b.terms or all(
        n > 0 and _is_size(unknown) for unknown, n in b.plus(a, -1).terms
    )


def _is_size(unknown: Hashable) -> bool:
    """Whether it is a dimension of some tensor or buffer, and so not negative."""
    return isinstance(unknown, OpResult) and unknown.op.name in ("tensor.dim", "memref.dim")


def are_disjoint(a: Ranges, b: Ranges) -> bool:
    """Whether two slices of one source share no element."""
    return any(map(_apart, a, b))


def _apart(a: Range, b: Range) -> bool:
    if a.size == Sum(0) or b.size == Sum(0):
        return True
    a_last, b_last = a.last(), b.last()
    if a_last is None or b_last is None:
        return False
    if _at_most(a_last, b.offset, 1) or _at_most(b_last, a.offset, 1):
        return True
    step = gcd(a.stride.constant, b.stride.constant)
    return a.offset.terms == b.offset.terms and (a.offset.constant - b.offset.constant) % step != 0


def contains(outer: Ranges, inner: Ranges) -> bool:
    """Whether each element of `inner` is in `outer`, both being slices of one source."""
    return all(
        a == b
        or (a.stride == Sum(1) and _at_most(a.offset, b.offset) and _at_most(b.last(), a.last()))
        for a, b in zip(outer, inner, strict=True)
    )
