"""May an allocation of dynamic size run where it did not before?

    scf.if %n_is_small {
      %m = memref.alloc(%n) : memref<?xf32>     // outside the `if`, %n may be -1 or 2^40
    }

It may if some buffer that exists there anyway has those sizes, give or take a constant. Otherwise
it needs the conditions that it stood under, so that its sizes can be 0 where they do not hold.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, Region, SSAValue

from xdsl_bufferization.analysis.availability import CodeMotion
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.scopes import SCOPES
from xdsl_bufferization.analysis.sizes import Sizes
from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces.control import LoopModel
from xdsl_bufferization.interfaces.guards import ALWAYS, Guard, GuardedModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of

# How many ops of arithmetic are looked through, and how many buffers are tried for a size.
_DEPTH = 4
_MOST_WITNESSES = 4


class SizeGuards:
    """Answers for one function."""

    def __init__(self, order: ProgramOrder, motion: CodeMotion) -> None:
        self._order, self._motion, self._sizes = order, motion, Sizes()

    def needed(self, allocation: Operation, outermost: Operation) -> Sequence[Guard] | None:
        """What must guard its sizes right before `outermost`, an op around it or a branch.

        `None` if it cannot be allocated there. With no guard, a size may still be negative.
        """
        if self.is_sane_at(allocation, outermost):
            return ()
        guards: list[Guard] = []
        inner, start = allocation, self._order.position[outermost]
        while inner is not outermost:
            block = block_of(inner)
            owner = block.parent_op()
            if block.prev_block is not None or owner is None or type(owner) in SCOPES:
                return None
            guard = guard_of_region(owner, cast(Region, block.parent))
            if guard is None or self._motion.ready_at(guard.inputs) >= start:
                return None
            guards.append(guard)
            inner = owner
        return [guard for guard in reversed(guards) if guard is not ALWAYS] or [ALWAYS]

    def is_sane_at(self, allocation: Operation, anchor: Operation) -> bool:
        """Whether it is static, or about as large as a buffer that exists at `anchor`."""
        unknowns: list[int] = []
        for size in self._sizes.shape(allocation.results[0]):
            unknowns += size.unknowns
        if not unknowns or self._has_witness(unknowns, anchor):
            return True
        bounds = [self._bounded_by(unknown, _DEPTH) for unknown in unknowns]
        if any(bound is None for bound in bounds):
            return False
        return self._has_witness([unknown for bound in bounds for unknown in bound or ()], anchor)

    def _bounded_by(self, unknown: int, depth: int) -> Sequence[int] | None:
        """Dimensions of buffers whose product is at least about `unknown`."""
        origin = self._sizes.origins[unknown]
        op = origin.owner if isinstance(origin, SSAValue) else None
        if not depth or not isinstance(op, _AT_MOST_ABOUT_AN_OPERAND):
            return [unknown] if unknown in self._witnesses else None
        sizes = [self._sizes.of(operand) for operand in operands_of(op)]
        if isinstance(op, arith.MinSIOp | arith.MinUIOp) and not all(s.unknowns for s in sizes):
            return ()
        # Only `%n - 1` is near `%n`. `1 - %n` is huge where `%n` is hugely negative.
        if sizes[1].unknowns:
            return [unknown] if unknown in self._witnesses else None
        bounds = [self._bounded_by(other, depth - 1) for other in sizes[0].unknowns]
        if any(bound is None for bound in bounds):
            return None
        return [other for bound in bounds for other in bound or ()]

    def _has_witness(self, unknowns: Sequence[int], anchor: Operation) -> bool:
        if not unknowns:
            return True
        wanted = Counter(unknowns)
        return any(
            wanted <= has and self._order.is_available(buffer, anchor)
            for buffer, has in self._witnesses.get(unknowns[0], ())
        )

    @cached_property
    def _witnesses(self) -> dict[int, list[tuple[SSAValue, Counter[int]]]]:
        """For an unknown size, the first buffers that have it, with all their unknown sizes."""
        order = self._order
        values = [value for op in order.ops for value in (*operands_of(op), *op.results)]
        values += [argument for block in order.loop_of for argument in block.args]
        buffers = [v for v in dict.fromkeys(values) if type(v.type) is MemRefType]
        found: dict[int, list[tuple[SSAValue, Counter[int]]]] = {}

        def note(buffer: SSAValue) -> None:
            has = Counter(
                unknown for size in self._sizes.shape(buffer) for unknown in size.unknowns
            )
            for unknown in has:
                if len(witnesses := found.setdefault(unknown, [])) < _MOST_WITNESSES:
                    witnesses.append((buffer, has))

        for buffer in sorted(buffers, key=order.defined_at):
            note(buffer)
        # A loop on its own may use only the sizes of a buffer from outside.
        for origin in list(self._sizes.origins):
            if not isinstance(origin, SSAValue) and not order.defined_at(origin[0]):
                note(origin[0])
        return found


_AT_MOST_ABOUT_AN_OPERAND = (
    arith.AddiOp, arith.SubiOp, arith.DivSIOp, arith.DivUIOp, arith.CeilDivSIOp, arith.CeilDivUIOp,
    arith.MinSIOp, arith.MinUIOp,
)  # fmt: skip


def guard_of_region(op: Operation, region: Region) -> Guard | None:
    model = model_of(op)
    if isinstance(model, LoopModel) and len(op.regions) == 1 and model.always_runs(op):
        return ALWAYS
    return model.guard(op, region) if isinstance(model, GuardedModel) else None
