"""Builds the new buffer of a tensor that cannot stay where it is, and says why."""

from typing import cast

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.dialects import arith, cf
from xdsl_bufferization.interfaces import BufferBuilder, BufferType
from xdsl_bufferization.interfaces.slices import static
from xdsl_bufferization.ir.errors import describe
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.allocation import allocate_for
from xdsl_bufferization.rewriting.clones import build_clone
from xdsl_bufferization.rewriting.explanations import set_reason
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.in_place.memory import Fill, Undefined
from xdsl_bufferization.stages.in_place.partial_copies import parts_to_copy
from xdsl_bufferization.stages.in_place.plan import CopyReason, OpOperand, OutOfPlace
from xdsl_bufferization.stages.in_place.program import TensorProgram

_NOT_COMPUTED_THERE = "its source was not computed in the memory that receives it"


class CopyBuilder(BufferBuilder):
    """Builds right before `anchor`, on behalf of `op`. Each copy gets its reason, if asked for."""

    def __init__(
        self, op: Operation, anchor: Operation, program: TensorProgram, rewriter: IRRewriter
    ) -> None:
        super().__init__(anchor, program.options.allocator, rewriter.notify_inserted)
        self._op, self._program, self._rewriter = op, program, rewriter

    def copy(self, source: SSAValue, target: SSAValue, why: CopyReason | str = "") -> None:
        self._explain(self.insert(self.allocator.copy(source, target)), why)

    def _explain(self, copy: Operation, why: CopyReason | str) -> None:
        if not self._program.options.explain:
            return
        if isinstance(why, str):
            reason = f"for {describe(self._op)}, because {why or _NOT_COMPUTED_THERE}"
        else:
            reason = _in_words(why)
        set_reason(self._rewriter, copy, reason)

    def out_of_place(
        self, old: SSAValue, decision: OutOfPlace, operand: OpOperand | None = None
    ) -> SSAValue:
        """The new buffer for `old`. Knowing the operand, it may leave out parts of a copy."""
        return self.duplicate(old, decision.type, decision.reason, decision.fill, operand)

    def duplicate(
        self,
        old: SSAValue,
        new_type: BufferType,
        why: CopyReason | str,
        fill: Fill | None = None,
        operand: OpOperand | None = None,
    ) -> SSAValue:
        old_type = BufferType.of(old.type)
        if not new_type.ranked:
            new = build_clone(FreeBuilder.like(self), old, old.type)
            self._explain(cast(Operation, self.anchor.prev_op), why)
            return new
        if not old_type.ranked:
            ranked = self.cast(
                old, new_type.with_any_layout()._replace(space=old_type.space).memref()
            )
            new = self.duplicate(ranked, new_type, why, fill)
            return self.cast(new, old_type._replace(space=new_type.space).memref())
        if new_type.is_identity:
            new = self.allocate(new_type, self.sizes(old))
        else:
            view = allocate_for(self, new_type.memref(), self.sizes(old)).view
            new = self.cast(view, new_type.memref())
        if fill is not None:
            self._refill(new, new_type, fill)
            return new
        parts = None
        if operand and self._program.options.policies.copy_only_what_is_read:
            parts = None if old_type.is_opaque else parts_to_copy(self._program, *operand)
        if parts is None:
            self.copy(old, new, why)
        else:
            for part in parts:
                shape = static(part.sizes)
                self.copy(self.subview(old, part, shape), self.subview(new, part, shape), why)
        return new

    def _refill(self, buffer: SSAValue, buffer_type: BufferType, fill: Fill) -> None:
        if isinstance(fill, Undefined):
            return
        if isinstance(fill, Attribute):
            constant = arith.ConstantOp.create(
                result_types=[buffer_type.element], properties={"value": fill}
            )
            fill = self.insert(constant).result
        self.fill(fill, buffer)

    def assert_same_shape(self, source: SSAValue, target: SSAValue, message: str) -> None:
        for one, other in zip(self.sizes(source), self.sizes(target), strict=True):
            if one != other:
                equal = self.insert(arith.CmpiOp(self.index(one), self.index(other), "eq"))
                self.insert(cf.AssertOp(equal.result, message))


def _in_words(reason: CopyReason) -> str:
    op, index = reason.operand
    start = f"for {_describe_operand(op, index)}, because"
    if (read := reason.read) is None:
        return f"{start} {reason.rule}"
    when = "at the same time" if read.op is op else "later"
    return f"{start} {_describe_operand(read.op, read.index)} reads the old contents {when}"


def _describe_operand(op: Operation, index: int) -> str:
    name = operands_of(op)[index].name_hint
    return f"operand {index}{f' (%{name})' if name else ''} of {describe(op)}"
