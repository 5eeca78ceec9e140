"""The memref ops that allocate, free, copy and update. Loads and stores are in `tensor`."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.checker.buffers import Buffer, Storage
from xdsl_bufferization.checker.layouts import promise_of
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.arithmetic import ATOMIC_KINDS, combiner
from xdsl_bufferization.checker.ops.elements import position
from xdsl_bufferization.checker.ops.operands import attribute, groups, result_shape
from xdsl_bufferization.checker.races import Access
from xdsl_bufferization.checker.values import Data, Shape, constant, dtype_of, static_shape


def allocate(
    machine: Machine, storage: Storage, type_: Attribute, shape: Shape, symbols: Sequence[int] = ()
) -> Buffer:
    """A new buffer for the running op, laid out as `type_` says."""
    promise = promise_of(type_)
    layout = promise and promise.layout_for(shape, symbols)
    buffer = machine.memory.allocate(machine.op, storage, dtype_of(type_), shape, layout)
    machine.spend(buffer.allocation.size >> 14)
    if storage is Storage.STACK:
        machine.stack.append(buffer.allocation)
    return buffer


@runs("memref.alloc", "memref.alloca")
def _alloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    sizes, symbols = groups(op, operands)
    storage = Storage.HEAP if op.name == "memref.alloc" else Storage.STACK
    shape = result_shape(machine, op, sizes)
    return [allocate(machine, storage, op.results[0].type, shape, machine.integers(symbols))]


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
    shape, costs = (
        result_shape(machine, op, operands[1:]),
        (memory.allocs, memory.copied, memory.peak),
    )
    new = allocate(machine, Storage.HEAP, op.results[0].type, shape)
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


@runs("memref.get_global")
def _get_global(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    definition = machine.symbol(op, attribute(op, "name"))
    if definition not in machine.globals:
        machine.globals[definition] = _new_global(machine, definition)
    return [machine.globals[definition]]


def _new_global(machine: Machine, op: Operation) -> Buffer:
    type_, initial = attribute(op, "type"), attribute(op, "initial_value")
    is_constant, shape = attribute(op, "constant") is not None, static_shape(type_)
    promise, memory = promise_of(type_), machine.memory
    layout = promise and promise.layout_for(shape)
    buffer = memory.allocate(op, Storage.GLOBAL, dtype_of(type_), shape, layout, is_constant)
    if initial is not None and not isinstance(initial, UnitAttr):
        buffer.values[...], buffer.taint[...] = constant(initial).values, 0
    buffer.allocation.read_only = is_constant
    return buffer


@runs("memref.atomic_rmw")
def _atomic_rmw(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    value, buffer, *indices = operands
    index = position(machine, buffer, indices)
    combine = combiner(ATOMIC_KINDS[int(attribute(op, "kind").value.data)], op.results[0].type)
    old = machine.memory.read(buffer, index, Access.ATOMIC)
    machine.memory.write(buffer, combine([old, value]), index, Access.ATOMIC)
    return [old]


@runs("memref.generic_atomic_rmw")
def _generic_atomic_rmw(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    buffer, *indices = operands
    index = position(machine, buffer, indices)
    old = machine.memory.read(buffer, index, Access.ATOMIC)
    machine.memory.write(buffer, machine.run(op.regions[0], [old])[0], index, Access.ATOMIC)
    return [old]


@runs("memref.dma_start")
def _dma_start(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """The transfer ends at once. A stride applies to the side in the lower memory space."""
    rest = iter(operands)

    def start() -> Buffer:
        buffer = next(rest)
        index = position(machine, buffer, [next(rest) for _ in buffer.shape])
        steps = zip(index, buffer.strides, strict=True)
        return buffer.view((), (), buffer.offset + sum(int(i) * stride for i, stride in steps))

    source, target, (count,) = start(), start(), machine.integers([next(rest)])
    machine.memory.check_live(start())
    stride, run = machine.integers(list(rest)) or (count, count)
    run = max(run, 1)
    spaces = [_space(v.type) for v in op.operands if promise_of(v.type)]
    steps = (stride, run) if spaces[0] <= spaces[1] else (run, stride)
    sides = zip((source, target), steps, strict=True)
    machine.memory.copy(*[b.view((count // run, run), (step, 1), b.offset) for b, step in sides])
    return ()


def _space(type_: Any) -> int:
    number = getattr(type_.memory_space, "value", None)
    return 0 if number is None else number.data


@runs("memref.dma_wait", "memref.prefetch")
def _hint(machine: Machine, op: Operation, operands: list[Buffer | Data]) -> Sequence[Any]:
    return ()
