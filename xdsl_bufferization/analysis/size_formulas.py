"""The sizes of a function's buffers in terms of its arguments, for a caller to compute."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AffineMapAttr, IndexType, IntegerType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from xdsl_bufferization.analysis.propagation import Propagation
from xdsl_bufferization.analysis.sizes import constant_of, dynamic_sizes, is_arithmetic
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.data import AllocationModel, CloneModel, Model, ViewModel
from xdsl_bufferization.interfaces.types import BufferType, is_buffer

# Each caller repeats a formula, so without a limit a chain of calls would grow quadratically.
_MOST_STEPS = 32
_KEEP_SHAPE = (memref.CastOp, memref.MemorySpaceCastOp, memref.AssumeAlignmentOp)
_ALSO_ARITHMETIC = (
    arith.CmpiOp, arith.ConstantOp, arith.ExtSIOp, arith.ExtUIOp, arith.IndexCastUIOp,
    arith.SelectOp, arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp, arith.TruncIOp,
)  # fmt: skip


class Given(NamedTuple):
    """An integer argument, or a dimension of a buffer argument."""

    argument: int
    dimension: int | None


class Step(NamedTuple):
    """The result of an arithmetic op."""

    op: type[Operation]
    properties: tuple[tuple[str, Attribute], ...]
    type: Attribute
    operands: "tuple[Formula, ...]"
    steps: int = 1


Formula = int | Given | Step
Formulas = tuple[Formula | None, ...]
"""One for each dimension of a buffer, or one for an integer. `None` is unknown."""

_PRODUCT = Step(
    arith.MuliOp, (("overflowFlags", arith.IntegerOverflowAttr("none")),), IndexType(), ()
)


def _applied(step: Step, operands: Sequence[Formula | None]) -> Formula | None:
    steps = 1 + sum(operand.steps for operand in operands if isinstance(operand, Step))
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
        shape = BufferType.of(result.type).shape
        if None not in shape or len(found := self._shape(result, model)) != len(shape):
            return shape
        return tuple(f if size is None else size for size, f in zip(shape, found, strict=True))

    def of_call(self, result: OpResult, returned: Formulas) -> Formulas:
        operands = operands_of(result.op)

        def substituted(formula: Formula | None) -> Formula | None:
            if isinstance(formula, Given):
                return self.facts[operands[formula.argument]][formula.dimension or 0]
            if isinstance(formula, Step):
                return _applied(formula, [substituted(operand) for operand in formula.operands])
            return formula

        return tuple(map(substituted, returned))

    def _integer(self, result: OpResult) -> Formula | None:
        op, operands = result.op, operands_of(result.op)
        if type(result.type) is IndexType and (constant := constant_of(result)) is not None:
            return constant
        if type(op) is memref.DimOp:
            shape, axis = self.facts[operands[0]], constant_of(operands[1])
            return shape[axis] if axis is not None and 0 <= axis < len(shape) else None
        if is_arithmetic(op) or type(op) in _ALSO_ARITHMETIC:
            step = Step(type(op), tuple(sorted(op.properties.items())), result.type, ())
            return _applied(step, [self.facts[operand][0] for operand in operands])
        return None

    def _shape(self, buffer: OpResult, model: Model | None) -> Sequence[Formula | None]:
        """Empty where the op does not tell."""
        op, operands, shape = buffer.op, operands_of(buffer.op), BufferType.of(buffer.type).shape
        if isinstance(model, AllocationModel):
            given = model.dynamic_sizes(op)
        elif type(op) is memref.ReallocOp:
            given = operands[1:]
        else:
            given = dynamic_sizes(buffer)
        if given is not None:
            sizes = iter(given)
            return [self.facts[next(sizes)][0] if size is None else size for size in shape]
        if isinstance(model, ViewModel) and (part := model.slice(op)) is not None:
            kept = [part.sizes[axis] for axis in part.kept_dimensions(shape)]
            return [size if isinstance(size, int) else self.facts[size][0] for size in kept]
        if type(op) in _KEEP_SHAPE or isinstance(model, CloneModel):
            return self.facts[operands[0]]
        if type(op) is memref.CollapseShapeOp:
            source = self.facts[operands[0]]
            return [_product([source[i.value.data] for i in axes]) for axes in op.reassociation]
        if type(op) is memref.TransposeOp:
            axes = cast(AffineMapAttr, op.properties["permutation"]).data.results
            return [self.facts[operands[0]][cast(AffineDimExpr, axis).position] for axis in axes]
        return ()
