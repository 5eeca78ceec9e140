"""Pools of buffers with dynamic sizes, whose offsets the program computes as it runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import cast

from xdsl.dialects.arith import SignlessIntegerBinaryOperation
from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.sizes import Size, never_fails
from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import AllocationModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.transforms.plan_buffers._function import FunctionBuffers
from xdsl_bufferization.transforms.plan_buffers._packing import pack, supports
from xdsl_bufferization.transforms.plan_buffers._requests import Pool

TYPICAL_SIZE = 16
"""What an unknown size is taken to be where buffers are put in order. Any value is safe."""

_DEPTH = 4
"""How many ops of arithmetic are made again in order to know a size earlier."""


class EarlySizes:
    """Computes sizes right before `anchor`, which may be above the ops that first gave them."""

    def __init__(self, function: FunctionBuffers, anchor: Operation) -> None:
        self._function, self._anchor = function, anchor
        self._builder = BufferBuilder(anchor, function.allocator)
        self._is_known: dict[int, bool] = {}
        self._made_again: dict[int, list[Size]] = {}
        """For an unknown whose op comes too late, that op's operands."""
        self._values: dict[object, SSAValue] = {}

    def knows(self, size: Size, depth: int = _DEPTH) -> bool:
        for unknown in size.unknowns:
            if unknown not in self._is_known:
                self._is_known[unknown] = self._can_compute(unknown, depth)
        return all(self._is_known[unknown] for unknown in size.unknowns)

    def _can_compute(self, unknown: int, depth: int) -> bool:
        function = self._function
        origin = function.sizes.origins[unknown]
        if not isinstance(origin, SSAValue):
            # An allocation, and the views of it, may yet move down.
            owner = function.aliases.root(origin[0]).owner
            moves = isinstance(owner, Operation) and isinstance(model_of(owner), AllocationModel)
            return not moves and function.order.is_available(origin[0], self._anchor)
        if function.order.is_available(origin, self._anchor):
            return True
        op = origin.owner
        if not depth or not isinstance(op, Operation) or not _is_index_arithmetic(op):
            return False
        operands = self._made_again[unknown] = [function.sizes.of(v) for v in op.operands]
        return all(self.knows(operand, depth - 1) for operand in operands)

    def padded_bytes(self, size: Size, alignment: int) -> SSAValue:
        """For a size that it `knows`."""
        if size.factor % alignment == 0:
            return self._bytes(size)
        spare = self.apply(arith.AddiOp, self._bytes(size), self.constant(alignment - 1))
        return self.apply(arith.AndIOp, spare, self.constant(-alignment))

    def _bytes(self, size: Size) -> SSAValue:
        # Before a loop that does not run, a size may well be negative.
        factors = [self._unknown(unknown) for unknown in size.unknowns]
        elements = reduce(lambda a, b: self.apply(arith.MuliOp, a, b), factors)
        elements = self.apply(arith.MaxSIOp, elements, self.constant(0))
        return self.apply(arith.MuliOp, elements, self.constant(size.factor))

    def _value(self, size: Size) -> SSAValue:
        factors = [self._unknown(unknown) for unknown in size.unknowns]
        if size.factor != 1 or not factors:
            factors.append(self.constant(size.factor))
        return reduce(lambda a, b: self.apply(arith.MuliOp, a, b), factors)

    def _unknown(self, unknown: int) -> SSAValue:
        origin = self._function.sizes.origins[unknown]
        if origin not in self._values:
            if not isinstance(origin, SSAValue):
                value = self._builder.index(self._builder.size(*origin))
            elif unknown in self._made_again:
                operands = [self._value(size) for size in self._made_again[unknown]]
                op = cast(Operation, origin.owner)
                value = self._builder.remake(op, operands, op.result_types).results[0]
            else:
                value = origin
            self._values[origin] = value
        return self._values[origin]

    def constant(self, number: int) -> SSAValue:
        if number not in self._values:
            self._values[number] = self._builder.index(number)
        return self._values[number]

    def apply(
        self, kind: type[SignlessIntegerBinaryOperation], a: SSAValue, b: SSAValue
    ) -> SSAValue:
        if (key := (kind, a, b)) not in self._values:
            self._values[key] = self._builder.insert(kind(a, b)).result
        return self._values[key]

    def highest(self, ends: Sequence[SSAValue]) -> SSAValue:
        return reduce(lambda a, b: self.apply(arith.MaxUIOp, a, b), dict.fromkeys(ends))


def _is_index_arithmetic(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    return never_fails(op) and all(isinstance(type_, IndexType) for type_ in types)


@dataclass(eq=False, kw_only=True)
class RunTimeSlot(Pool):
    """Bytes of the dynamic size `size`, which the members use one after the other."""

    early: EarlySizes = field(repr=False)

    def __post_init__(self) -> None:
        is_known = self.early.knows(self.size)
        assert is_known

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        return [self.early.padded_bytes(self.size, 1)]


@dataclass(eq=False, kw_only=True)
class RunTimePool(Pool):
    """Members are stacked as if sizes were typical, and each starts where those below it end."""

    early: EarlySizes = field(repr=False)

    def dynamic_sizes(self, builder: BufferBuilder) -> Sequence[SSAValue]:
        early, items = self.early, [member.item(TYPICAL_SIZE) for member in self.members]
        offsets: list[Index] = [0] * len(items)
        ends: dict[int, SSAValue] = {}
        covered: set[int] = set()
        for index, below in supports(items, pack(items)):
            ends[index] = early.padded_bytes(self.members[index].size, self.alignment)
            if below:
                offsets[index] = start = early.highest([ends[other] for other in below])
                ends[index] = early.apply(arith.AddiOp, start, ends[index])
                covered.update(below)
        self.offsets = offsets
        return [early.highest([end for index, end in ends.items() if index not in covered])]
