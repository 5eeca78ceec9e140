"""Parallel loops. Their iterations run in order, and are watched for races."""

from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.ir import Operation

from xdsl_bufferization.checker.faults import CannotCheck
from xdsl_bufferization.checker.machine import Machine, runs
from xdsl_bufferization.checker.ops.control_flow import loop_range
from xdsl_bufferization.checker.ops.operands import attribute, groups, mixed, numbers
from xdsl_bufferization.checker.ops.tensor import placed
from xdsl_bufferization.checker.races import ParallelLoopRun
from xdsl_bufferization.checker.values import Data, index_value


def iterations(machine: Machine, op: Operation, *bounds: Sequence[int]) -> Iterator[list[Data]]:
    """The indices of each iteration, for lower bounds, upper bounds and steps."""
    loop, memory = ParallelLoopRun(op), machine.memory
    memory.parallel_loops.append(loop)
    for point in _points([loop_range(*bound) for bound in zip(*bounds, strict=True)]):
        loop.start_iteration(memory.next_address)
        yield [index_value(number) for number in point]
    memory.parallel_loops.pop()


def _points(ranges: Sequence[range]) -> Iterator[tuple[int, ...]]:
    """Unlike `itertools.product`, this does not first spell out a huge range."""
    if not ranges:
        yield ()
    elif all(ranges):
        yield from ((first, *rest) for first in ranges[0] for rest in _points(ranges[1:]))


@runs("scf.parallel")
def _parallel(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    *bounds, totals = groups(op, operands)
    reduce = op.regions[0].block.last_op
    for indices in iterations(machine, op, *map(machine.integers, bounds)):
        parts = machine.run_iteration(op.regions[0], indices)
        for number, region in enumerate(reduce.regions if reduce else ()):
            (totals[number],) = machine.run(region, [totals[number], parts[number]])
    return totals


@runs("scf.forall")
def _forall(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """Every iteration sees the shared tensors as they were before the loop."""
    *dynamic, shared = groups(op, operands)
    names = ("staticLowerBound", "staticUpperBound", "staticStep")
    bounds = [mixed(machine, op, *pair) for pair in zip(names, dynamic, strict=True)]
    results = [machine.memory.holding(op, tensor) for tensor in shared]
    for indices in iterations(machine, op, *bounds):
        for insert in machine.run_iteration(op.regions[0], [*indices, *shared]):
            machine.op = insert
            source, _, *rest = map(machine.value, insert.operands)
            result = results[int(insert.operands[1].index) - len(indices)]
            machine.memory.write(result, *placed(machine, insert, source, result, rest))
        machine.op = op
    return [machine.memory.read(result) for result in results]


@runs("scf.forall.in_parallel")
def _in_parallel(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Operation]:
    """Hands its inserts to the loop."""
    return list(op.regions[0].ops)


@runs("acc.loop")
def _acc_loop(machine: Machine, op: Operation, operands: list[Any]) -> Sequence[Any]:
    """It is parallel if a clause says so for any device."""
    lower, upper, steps, *clauses = groups(op, operands)
    if any(clauses) or op.results:
        raise CannotCheck("its results, and clauses with operands, are not supported")
    ends = machine.integers(upper)
    if (inclusive := attribute(op, "inclusiveUpperbound")) is not None:
        ends = [end + bool(flag) for end, flag in zip(ends, numbers(inclusive), strict=True)]
    bounds = (machine.integers(lower), ends, machine.integers(steps))
    if any(attribute(op, name) is not None for name in ("independent", "gang", "worker", "vector")):
        all_indices = iterations(machine, op, *bounds)
    else:
        points = _points([loop_range(*bound) for bound in zip(*bounds, strict=True)])
        all_indices = ([index_value(number) for number in point] for point in points)
    for indices in all_indices:
        pairs = zip(indices, lower, strict=True)
        counters = [Data(index.values.astype(start.dtype)) for index, start in pairs]
        machine.run_iteration(op.regions[0], counters)
    return ()
