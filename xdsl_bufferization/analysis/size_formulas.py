"""The sizes of a function's buffers in terms of its arguments, for a caller to compute."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.extents import dimension_asked_by, extents_of
from xdsl_bufferization.analysis.propagation import Propagation
from xdsl_bufferization.analysis.sizes import OTHER_INTEGER_OPS, is_arithmetic
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.interfaces.extents import Dimension, Extent, Product
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.raw import operands_of

# Each caller repeats a formula, so without a limit a chain of calls would grow quadratically.
_MOST_STEPS = 32


class Given(NamedTuple):
    """An integer argument, or a dimension of a buffer argument."""

    argument: int
    dimension: int | None


class Arithmetic(NamedTuple):
    """The result of an arithmetic op."""

    op: type[Operation]
    properties: tuple[tuple[str, Attribute], ...]
    type: Attribute
    operands: "tuple[Formula, ...]"
    steps: int = 1


Formula = int | Given | Arithmetic
Formulas = tuple[Formula | None, ...]
"""One for each dimension of a buffer, or one for an integer. `None` is unknown."""

_PRODUCT = Arithmetic(
    arith.MuliOp, (("overflowFlags", arith.IntegerOverflowAttr("none")),), IndexType(), ()
)


def _applied(step: Arithmetic, operands: Sequence[Formula | None]) -> Formula | None:
    steps = 1 + sum(operand.steps for operand in operands if isinstance(operand, Arithmetic))
    if steps > _MOST_STEPS or None in operands:
        return None
    return step._replace(operands=tuple(operands), steps=steps)


def _product(factors: Sequence[Formula | None]) -> Formula | None:
    total, *others = [factor for factor in factors if factor != 1] or [1]
    for factor in others:
        total = _applied(_PRODUCT, (total, factor))
    return total


class SizeFormulas(Propagation[Formulas]):
    """The `Formulas` of each ranked buffer and integer."""

    def tracks(self, value: SSAValue) -> bool:
        return is_buffer(value) or type(value.type) in (IndexType, IntegerType)

    def meet(self, one: Formulas, other: Formulas) -> Formulas:
        return tuple(a if a == b else None for a, b in zip(one, other, strict=True))

    def unknown(self, value: SSAValue) -> Formulas:
        return BufferType.of(value.type).shape if is_buffer(value) else (None,)

    def of_argument(self, argument: BlockArgument) -> Formulas:
        if not is_buffer(argument):
            return (Given(argument.index, None),)
        shape = enumerate(BufferType.of(argument.type).shape)
        return tuple(Given(argument.index, i) if size is None else size for i, size in shape)

    def of_result(self, result: OpResult, model: Model | None) -> Formulas:
        if not is_buffer(result):
            return (self._integer(result),)
        return tuple(map(self._of_extent, extents_of(result)))

    def of_call(self, result: OpResult, returned: Formulas) -> Formulas:
        operands = operands_of(result.op)

        def substituted(formula: Formula | None) -> Formula | None:
            if isinstance(formula, Given):
                return self.facts[operands[formula.argument]][formula.dimension or 0]
            if isinstance(formula, Arithmetic):
                return _applied(formula, [substituted(operand) for operand in formula.operands])
            return formula

        return tuple(map(substituted, returned))

    def _integer(self, result: OpResult) -> Formula | None:
        op, operands = result.op, operands_of(result.op)
        if type(result.type) is IndexType and (constant := constant_of(result)) is not None:
            return constant
        if type(op) is memref.DimOp:
            return self._of_extent(dimension_asked_by(op))
        if is_arithmetic(op) or type(op) in OTHER_INTEGER_OPS:
            step = Arithmetic(type(op), tuple(sorted(op.properties.items())), result.type, ())
            return _applied(step, [self.facts[operand][0] for operand in operands])
        return None

    def _of_extent(self, extent: Extent | None) -> Formula | None:
        if isinstance(extent, Product):
            return _product([self._of_extent(factor) for factor in extent.factors])
        if isinstance(extent, Dimension):
            return self.facts[extent.value][extent.axis]
        return self.facts[extent][0] if isinstance(extent, SSAValue) else extent
