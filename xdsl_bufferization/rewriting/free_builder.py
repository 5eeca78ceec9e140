"""Builds frees, pointer comparisons and flags at any point of a block."""

from collections.abc import Sequence
from typing import TypeVar, cast

from xdsl.dialects.builtin import (
    IndexType,
    IntegerAttr,
    MemRefType,
    NoneAttr,
    StridedLayoutAttr,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.frees import MARK
from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.interfaces import Allocator, Flag, FlagBuilder, OwnAllocatorModel
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.ir.tree import block_of

PLAIN_ALLOCATOR = Allocator(alignment=None)
"""MLIR's passes ask for no alignment when they copy a buffer."""

_Op = TypeVar("_Op", bound=Operation)
_INDEX = IndexType()
_UNIT = UnitAttr()
_PREDICATES = {"eq": IntegerAttr(0, i64), "ult": IntegerAttr(6, i64)}


class FreeBuilder(FlagBuilder):
    """Inserts into `block`, before `next_op` or at the end, with the location of `outer`."""

    def __init__(self, outer: BufferBuilder, block: Block, next_op: Operation | None) -> None:
        super().__init__(outer.anchor, outer.allocator, outer.on_insert)
        self.block, self.next_op = block, next_op

    @staticmethod
    def like(builder: BufferBuilder) -> "FreeBuilder":
        """One that inserts where `builder` does."""
        return FreeBuilder(builder, block_of(builder.anchor), builder.anchor)

    def insert(self, op: _Op) -> _Op:
        op.location = self.anchor.location
        if self.next_op is None:
            self.block.add_op(op)
        else:
            self.block.insert_op_before(op, self.next_op)
        return self._inserted(op)

    def within(self, block: Block) -> "FreeBuilder":
        """A builder for the end of a new block."""
        return FreeBuilder(self, block, None)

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

    def free(
        self,
        buffer: SSAValue,
        flag: Flag = True,
        marked: bool = False,
        by: OwnAllocatorModel | None = None,
    ) -> None:
        if flag is True:
            op = (by or self.allocator).free(buffer)
            self.insert(with_mark(op) if marked else op)
        elif flag is not False:
            _, arm, _ = self.branch(flag, marked=marked)
            arm.free(buffer, by=by)
            arm.end_arm()

    def base(self, buffer: SSAValue) -> SSAValue:
        """The allocation that `buffer` is a view of, as far as its type lets an op say so."""
        type_ = cast(MemRefType, buffer.type)
        if type(type_) is not MemRefType or type(type_.layout) not in (NoneAttr, StridedLayoutAttr):
            return buffer
        return self.insert(memref.ExtractStridedMetaDataOp(buffer)).results[0]

    def pointer(self, buffer: SSAValue, marked: bool = False) -> SSAValue:
        op = memref.ExtractAlignedPointerAsIndexOp.create(operands=[buffer], result_types=[_INDEX])
        return self.insert(with_mark(op) if marked else op).results[0]

    def compare(self, predicate: str, a: SSAValue, b: SSAValue) -> SSAValue:
        properties = {"predicate": _PREDICATES[predicate]}
        op = arith.CmpiOp.create(operands=[a, b], result_types=[i1], properties=properties)
        return self.insert(op).results[0]


def with_mark(op: _Op) -> _Op:
    """Marks an op that is not yet inserted as acting on an ownership flag."""
    op.attributes[MARK] = _UNIT
    return op
