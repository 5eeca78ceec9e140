"""The memref ops that allocate, free, copy and update. Loads and stores are in `tensor`."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import Attribute, Operation

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef
from xdsl_bufferization.checker.formats import dtype_of
from xdsl_bufferization.checker.layouts import DeclaredType, declared_type
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.arithmetic import ATOMIC_KINDS, combiner
from xdsl_bufferization.checker.ops.elements import position
from xdsl_bufferization.checker.ops.operands import alignment_of, attribute, groups, result_shape
from xdsl_bufferization.checker.races import AccessMode
from xdsl_bufferization.checker.tasks import Completion
from xdsl_bufferization.checker.values import Shape


def allocate(
    machine: Machine,
    kind: MemoryKind,
    type_: Attribute,
    shape: Shape,
    symbols: Sequence[int] = (),
    alignment: int = 1,
    gaps: bool = False,
) -> MemRef:
    """A new buffer for the running op, laid out as `type_` says."""
    declared, dtype = declared_type(type_), dtype_of(type_)
    if declared is None:
        # An unranked memref may have any strides, and any offset.
        declared = DeclaredType(type_, shape, (None,) * len(shape), None)
    elif declared.unstrided_layout is not None:
        machine.reserve(shape, dtype.itemsize)
    placement = declared.placement(shape, symbols, gaps)
    buffer = machine.memory.allocate(machine.op, kind, dtype, shape, placement, alignment)
    machine.spend(buffer.allocation.size >> 14)
    if kind is MemoryKind.STACK:
        machine.stack.append(buffer.allocation)
    return buffer


@runs("memref.alloc", "memref.alloca")
def _alloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    sizes, symbols = groups(op, operands)
    kind = MemoryKind.HEAP if op.name == "memref.alloc" else MemoryKind.STACK
    type_, shape = op.results[0].type, result_shape(machine, op, sizes)
    return [allocate(machine, kind, type_, shape, machine.integers(symbols), alignment_of(op))]


@runs("memref.alloca_scope")
def _alloca_scope(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    with machine.stack_scope(op):
        return machine.run(op.regions[0])


@runs("memref.dealloc")
def _dealloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    machine.memory.free(op, operands[0])
    return ()


@runs("memref.realloc")
def _realloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """The old buffer always dies, but only growing costs an allocation and a copy."""
    old, memory = operands[0], machine.memory
    shape = result_shape(machine, op, operands[1:])
    costs = (memory.allocs, memory.copied, memory.peak)
    new = allocate(machine, MemoryKind.HEAP, op.results[0].type, shape, alignment=alignment_of(op))
    kept = min(shape, old.shape)
    memory.copy(old.view(kept, old.strides, old.offset), new.view(kept, new.strides, new.offset))
    memory.free(op, old)
    if shape <= old.shape:
        memory.allocs, memory.copied, memory.peak = costs
    return [new]


@runs("memref.copy")
def _copy(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    machine.spend(operands[0].size_in_bytes >> 14)
    machine.memory.copy(*operands)
    return ()


@runs("memref.atomic_rmw")
def _atomic_rmw(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    value, buffer, *indices = operands
    index = position(machine, buffer, indices)
    combine = combiner(ATOMIC_KINDS[int(attribute(op, "kind").value.data)], op.results[0].type)
    old = machine.memory.read(buffer, index, AccessMode.ATOMIC)
    machine.memory.write(buffer, combine([old, value]), index, AccessMode.ATOMIC)
    return [old]


@runs("memref.generic_atomic_rmw")
def _generic_atomic_rmw(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    buffer, *indices = operands
    index = position(machine, buffer, indices)
    old = machine.memory.read(buffer, index, AccessMode.ATOMIC)
    machine.memory.write(buffer, machine.run(op.regions[0], [old])[0], index, AccessMode.ATOMIC)
    return [old]


@runs("memref.dma_start")
def _dma_start(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """A task until a wait on its tag. A stride applies to the side in the lower memory space."""
    rest = iter(operands)

    def start() -> MemRef:
        buffer = next(rest)
        index = position(machine, buffer, [next(rest) for _ in buffer.shape])
        steps = zip(index, buffer.strides, strict=True)
        return buffer.view((), (), buffer.offset + sum(int(i) * stride for i, stride in steps))

    source, target, (count,) = start(), start(), machine.integers([next(rest)])
    machine.memory.check_live(tag := start())
    stride, run = machine.integers(list(rest)) or (count, count)
    run = max(run, 1)
    spaces = [_space(v.type) for v in op.operands if declared_type(v.type)]
    steps = (stride, run) if spaces[0] <= spaces[1] else (run, stride)
    source, target = (
        side.view((count // run, run), (step, 1), side.offset)
        for side, step in zip((source, target), steps, strict=True)
    )
    with machine.memory.tasks.run(op) as done:
        machine.memory.copy(source, target)
    machine.transfers.setdefault(tag.address_of(()), Completion()).tasks += done.tasks
    return ()


def _space(type_: Any) -> int:
    number = getattr(type_.memory_space, "value", None)
    return 0 if number is None else number.data


@runs("memref.dma_wait")
def _dma_wait(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    tag, *indices, _ = operands
    machine.memory.check_live(tag)
    address = tag.address_of(position(machine, tag, indices))
    machine.memory.tasks.wait(machine.transfers.pop(address, Completion()))
    return ()


@runs("memref.prefetch")
def _prefetch(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return ()
