"""Turns a `bufferization.dealloc` into plain frees, with its pointers compared in line."""

from collections.abc import Sequence
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.frees import MARK, constant_truth
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Flag
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.models.lookup import allocation_model
from xdsl_bufferization.rewriting.free_builder import FreeBuilder


def lower_dealloc(op: Operation, outer: BufferBuilder) -> Sequence[SSAValue]:
    dealloc = cast(bufferization.DeallocOp, op)
    builder = FreeBuilder.like(outer)
    pointers = _Pointers(builder)
    owned: dict[SSAValue, Flag] = {}
    for buffer, condition in zip(dealloc.memrefs, dealloc.conditions, strict=True):
        flag = condition if (known := constant_truth(condition)) is None else known
        if flag is not False:
            owned[buffer] = builder.either(owned.get(buffer, False), flag)

    spared: dict[SSAValue, Flag] = dict.fromkeys(dealloc.retained, False)
    retained, earlier = _ComparedBuffers(list(spared)), _ComparedBuffers([])
    frees: list[tuple[SSAValue, Flag]] = []
    for buffer, flag in owned.items():
        skipped: Flag = False
        for other in retained.that_may_be(buffer):
            same = pointers.same(buffer, other)
            spared[other] = builder.either(spared[other], builder.both(flag, same))
            skipped = builder.either(skipped, same)
        for other in earlier.that_may_be(buffer):
            same = pointers.same(buffer, other)
            skipped = builder.either(skipped, builder.both(owned[other], same))
        earlier.add(buffer)
        frees.append((buffer, builder.both(flag, builder.negate(skipped))))
    for buffer, flag in frees:
        builder.free(buffer, flag, marked=MARK in op.attributes)
    return [builder.value(spared[buffer]) for buffer in dealloc.retained]


class _ComparedBuffers:
    def __init__(self, buffers: Sequence[SSAValue]) -> None:
        self._allocations: dict[SSAValue, None] = {}
        self._others: list[SSAValue] = []
        for buffer in buffers:
            self.add(buffer)

    def add(self, buffer: SSAValue) -> None:
        if allocation_model(buffer):
            self._allocations[buffer] = None
        else:
            self._others.append(buffer)

    def that_may_be(self, buffer: SSAValue) -> list[SSAValue]:
        if not allocation_model(buffer):
            return [*self._allocations, *self._others]
        return [buffer, *self._others] if buffer in self._allocations else self._others


class _Pointers:
    def __init__(self, builder: FreeBuilder) -> None:
        self._builder = builder
        self._pointers: dict[SSAValue, SSAValue] = {}

    def same(self, a: SSAValue, b: SSAValue) -> Flag:
        return a is b or self._builder.compare("eq", self._of(a), self._of(b))

    def _of(self, buffer: SSAValue) -> SSAValue:
        if buffer not in self._pointers:
            self._pointers[buffer] = self._builder.pointer(buffer)
        return self._pointers[buffer]
