"""The host's side of the gpu dialect. An op that gives a token is a task."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.buffers import MemoryKind
from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.formats import static_shape
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.elements import store
from xdsl_bufferization.checker.ops.memref import allocate
from xdsl_bufferization.checker.ops.operands import result_shape
from xdsl_bufferization.checker.ops.parallel_loops import iterations
from xdsl_bufferization.checker.tasks import Completion

_DEVICE_ALIGNMENT = 256

_Work = Callable[[Machine, Operation, list[Any]], Sequence[Any]]


def _on_stream(*names: str) -> Callable[[_Work], _Work]:
    """Registers `work`, which neither takes nor gives tokens, for ops that may do both."""

    def register(work: _Work) -> _Work:
        @runs(*names)
        def _(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
            tokens = [operand for operand in operands if isinstance(operand, Completion)]
            with machine.memory.tasks.run(op, tokens) as done:
                results = work(machine, op, operands[len(tokens) :])
            if len(results) < len(op.results):
                return [*results, done]
            machine.memory.tasks.wait(done)
            return results

        return work

    return register


@_on_stream("gpu.wait")
def _wait(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    return ()


@_on_stream("gpu.alloc")
def _alloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    type_, shape = op.results[0].type, result_shape(machine, op, operands)
    symbols = machine.integers(operands[sum(size < 0 for size in static_shape(type_)) :])
    return [allocate(machine, MemoryKind.HEAP, type_, shape, symbols, _DEVICE_ALIGNMENT)]


@_on_stream("gpu.dealloc")
def _dealloc(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    machine.memory.free(op, operands[0])
    return ()


@_on_stream("gpu.memcpy")
def _memcpy(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    target, source = operands
    machine.memory.copy(source, target)
    return ()


@_on_stream("gpu.memset")
def _memset(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    target, value = operands
    return store(machine, value, target, ())


@_on_stream("gpu.launch")
def _launch(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """The body takes the ids of the block and the thread, and then the six sizes."""
    sizes, body = operands[:6], op.regions[0]
    if body.first_block is None or len(body.first_block.args) != 12:
        raise CannotCheck("clusters, and memory that a launch declares, are not supported")
    for ids in iterations(machine, op, [0] * 6, machine.integers(sizes), [1] * 6):
        machine.run_iteration(body, [*ids, *sizes])
    return ()
