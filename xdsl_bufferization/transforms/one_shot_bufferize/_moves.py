"""Builds the new buffer of a tensor that cannot stay where it is, and says why."""

from math import prod
from typing import cast

from xdsl.ir import Attribute, Operation, SSAValue

from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.errors import describe
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import arith, bufferization, scf, vector
from xdsl_bufferization.interfaces import Access, BufferBuilder, BufferType, Slice, ViewModel
from xdsl_bufferization.interfaces.slices import static
from xdsl_bufferization.interfaces.types import Numbers, product
from xdsl_bufferization.models.tensor import ExtractModel, InsertElementModel, InsertSliceModel
from xdsl_bufferization.models.vector import WriteModel
from xdsl_bufferization.transforms.deallocation.builder import FreeBuilder
from xdsl_bufferization.transforms.deallocation.clones import build_clone
from xdsl_bufferization.transforms.explanations import set_reason
from xdsl_bufferization.transforms.one_shot_bufferize._memory import Undefined
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Cause, Move, Slot
from xdsl_bufferization.transforms.one_shot_bufferize._program import Program

_MOST_PARTS = 4


class MoveBuilder(BufferBuilder):
    """Builds for one op on tensors."""

    def __init__(self, op: Operation, program: Program) -> None:
        super().__init__(op, program.options.allocator)
        self._op, self._program = op, program

    def outside_masks(self) -> "MoveBuilder":
        """Leaves a region that may hold only ops of one kind."""
        if type(parent := self._op.parent_op()) in (vector.MaskOp, scf.InParallelOp):
            self.anchor = cast(Operation, parent)
        return self

    def copy(self, source: SSAValue, target: SSAValue, why: Cause | str = "") -> None:
        self._explain(self.insert(self.allocator.copy(source, target)), why)

    def _explain(self, copy: Operation, why: Cause | str) -> None:
        if self._program.options.explain:
            set_reason(copy, self._reason(why))

    def _reason(self, why: Cause | str) -> str:
        if isinstance(why, str):
            rule = why or "its source was not computed in the memory that receives it"
            if isinstance(self._op, bufferization.AllocTensorOp):
                rule = "it asks for one"
            return f"for {describe(self._op)}, because {rule}"
        op, index = why.writer
        start = f"for {_operand(op, index)}, because"
        if why.read is None:
            return f"{start} {why.rule}"
        when = "at the same time" if why.read.op is op else "later"
        return f"{start} {_operand(why.read.op, why.read.index)} reads the old contents {when}"

    def move(self, old: SSAValue, move: Move, slot: Slot | None = None) -> SSAValue:
        if not move.type.ranked:
            new = build_clone(FreeBuilder.before(self.anchor, self.allocator), old, old.type)
            self._explain(cast(Operation, self.anchor.prev_op), move.cause)
            return new
        if not (old_type := BufferType.of(old.type)).ranked:
            ranked = self.cast(
                old, move.type.with_any_layout()._replace(space=old_type.space).memref()
            )
            unranked = old_type._replace(space=move.type.space)
            return self.cast(self.move(ranked, move), unranked.memref())
        new = self.allocate(move.type, self.sizes(old))
        if isinstance(move.recipe, SSAValue):
            self.fill(move.recipe, new)
        elif isinstance(move.recipe, Attribute):
            scalar = arith.ConstantOp.create(
                result_types=[move.type.element], properties={"value": move.recipe}
            )
            self.fill(self.insert(scalar).result, new)
        elif not isinstance(move.recipe, Undefined):
            parts = self._parts_read_later(*slot) if slot else None
            if parts is None:
                self.copy(old, new, move.cause)
            for part in parts or ():
                shape = static(part.sizes)
                self.copy(
                    self.subview(old, part, shape), self.subview(new, part, shape), move.cause
                )
        return new

    def _parts_read_later(self, op: Operation, index: int) -> list[Slice] | None:
        """The parts of an insertion's destination that anybody needs. `None` is the whole."""
        model = self._program.models[op]
        inserts = isinstance(model, InsertElementModel | InsertSliceModel | WriteModel)
        if not (inserts and self._program.options.whole_program and op.results):
            return None
        if Access.WRITE not in model.accesses(op)[index]:
            return None
        shape = BufferType.of(operands_of(op)[index].type).shape
        if (used := self._used_parts(op.results[0], shape)) is not None:
            return used
        replaced = model.part(op, index) if model.accesses(op)[index] is Access.OVERWRITE else None
        return replaced and _around(replaced, shape)

    def _used_parts(self, result: SSAValue, shape: Numbers) -> list[Slice] | None:
        """The few fixed parts through which alone `result` is used, if they are less than it."""
        parts: dict[Slice, int] = {}
        for use in result.uses:
            user, model = use.operation, self._program.models.get(use.operation)
            if isinstance(model, ViewModel):
                part = model.slice(user)
            else:
                part = model.part(user, use.index) if isinstance(model, ExtractModel) else None
            rows = [tuple(map(constant_of, row)) for row in part or ()]
            if part is None or any(None in row for row in rows) or len(parts) > _MOST_PARTS:
                return None
            fixed = cast(list[tuple[int, ...]], rows)
            # The reader may stand under a condition that keeps it within bounds.
            for offset, size, stride, extent in zip(*fixed, shape, strict=True):
                if not (extent and stride > 0 and 0 <= offset <= extent - 1 - (size - 1) * stride):
                    return None
            parts[Slice(*fixed)] = prod(fixed[1])
        return list(parts) if sum(parts.values()) < (product(shape) or 0) else None


def _operand(op: Operation, index: int) -> str:
    name = operands_of(op)[index].name_hint
    return f"operand {index}{f' (%{name})' if name else ''} of {describe(op)}"


def _around(part: Slice, shape: Numbers) -> list[Slice] | None:
    """Boxes that cover all but `part`, where that saves a fair share of a copy."""
    offsets = [constant_of(offset) for offset in part.offsets]
    sizes, whole = static(part.sizes), product(shape)
    if not whole or None in offsets or None in sizes or set(part.strides) != {1}:
        return None
    if 4 * (product(sizes) or 0) < whole:
        return None
    boxes: list[Slice] = []
    starts, extents = [0] * len(shape), cast(list[int], list(shape))
    for i, (offset, size) in enumerate(
        cast(list[tuple[int, int]], zip(offsets, sizes, strict=True))
    ):
        end = min(offset + size, total := extents[i])
        if not 0 <= offset <= end:
            return None  # A transfer may start out of bounds.
        for starts[i], extents[i] in ((0, offset), (end, total - end)):
            if extents[i] > 0:
                boxes.append(Slice.box(starts, extents))
        starts[i], extents[i] = offset, end - offset
    return boxes
