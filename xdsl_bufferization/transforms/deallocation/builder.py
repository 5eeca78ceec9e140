"""Builds frees, pointer comparisons and flags at any point of a block."""

from collections.abc import Sequence
from typing import TypeVar, cast

from xdsl.dialects.builtin import (
    AffineMapAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.ownership.graph import MARK
from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces import Allocator, Flag, FlagBuilder

PLAIN_ALLOCATOR = Allocator(alignment=None)
"""MLIR's passes ask for no alignment when they copy a buffer."""

_Op = TypeVar("_Op", bound=Operation)
_INDEX = IndexType()
_UNIT = UnitAttr()
_PREDICATES = {"eq": IntegerAttr(0, i64), "ult": IntegerAttr(6, i64)}


class FreeBuilder(FlagBuilder):
    """Inserts into `block`, before `next_op` or at the end, with the location of `anchor`."""

    def __init__(
        self, anchor: Operation, allocator: Allocator, block: Block, next_op: Operation | None
    ) -> None:
        super().__init__(anchor, allocator)
        self.block, self.next_op = block, next_op

    @staticmethod
    def before(op: Operation, allocator: Allocator) -> "FreeBuilder":
        return FreeBuilder(op, allocator, cast(Block, op.parent), op)

    def insert(self, op: _Op) -> _Op:
        op.location = self.anchor.location
        if self.next_op is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.next_op)
        return op

    def within(self, block: Block) -> "FreeBuilder":
        """A builder for the end of a new block."""
        return FreeBuilder(self.anchor, self.allocator, block, None)

    def branch(
        self, condition: SSAValue, result_types: Sequence[Attribute] = (), marked: bool = False
    ) -> tuple[Operation, "FreeBuilder", "FreeBuilder"]:
        """An `scf.if` and a builder for each arm. Without results, it has no second arm."""
        first, second = Block(), Block()
        op = scf.IfOp.create(
            operands=[condition],
            result_types=result_types,
            regions=[Region(first), Region(second) if result_types else Region()],
            attributes={MARK: _UNIT} if marked else {},
        )
        return self.insert(op), self.within(first), self.within(second)

    def end_arm(self, *values: SSAValue) -> None:
        self.insert(scf.YieldOp.create(operands=values))

    def free(self, buffer: SSAValue, flag: Flag = True, marked: bool = False) -> None:
        if flag is True:
            op = self.insert(self.allocator.free(buffer))
            if marked:
                mark(op)
        elif flag is not False:
            _, arm, _ = self.branch(flag, marked=marked)
            arm.free(buffer)
            arm.end_arm()

    def base(self, buffer: SSAValue) -> SSAValue:
        """The allocation that `buffer` is a view of, as far as its type lets an op say so."""
        type_ = cast(MemRefType, buffer.type)
        if type(type_) is not MemRefType or type(type_.layout) is AffineMapAttr:
            return buffer
        return self.insert(memref.ExtractStridedMetaDataOp(buffer)).results[0]

    def pointer(self, buffer: SSAValue) -> SSAValue:
        kind = memref.ExtractAlignedPointerAsIndexOp
        return self.insert(kind.create(operands=[buffer], result_types=[_INDEX])).results[0]

    def compare(self, predicate: str, a: SSAValue, b: SSAValue) -> SSAValue:
        properties = {"predicate": _PREDICATES[predicate]}
        op = arith.CmpiOp.create(operands=[a, b], result_types=[i1], properties=properties)
        return self.insert(op).results[0]


def mark(op: Operation) -> None:
    op.attributes[MARK] = _UNIT
