"""What a pipeline promises the caller besides the same values, and whether a run keeps that."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl_bufferization.checker.buffers import MemoryKind, MemRef, TrackedAllocation
from xdsl_bufferization.checker.entry import EntryFunction
from xdsl_bufferization.checker.faults import Fault, FaultKind
from xdsl_bufferization.checker.observation import CallOutcome, Observation
from xdsl_bufferization.checker.ops.operands import attribute
from xdsl_bufferization.checker.result_places import ResultPlace


@dataclass(frozen=True)
class Guarantees:
    frees: bool = False
    """Nothing leaks, and the caller can free each result."""
    distinct_results: bool = False
    """No two results are one allocation."""
    keeps_inputs: bool = False
    """No tensor argument is written unless it is given up."""
    donates: bool = False
    """A donated argument comes back as the result that its mark names."""


def check_leaks(source: Observation, changed: Observation, frees: bool, has_tensors: bool) -> None:
    """Without `frees`, a leak counts only where the source managed its own memory without one."""
    if not frees and (has_tensors or source.leaks):
        return
    for allocation in changed.leaks:
        if not (source.leaks and _is_manual(allocation)):
            raise leak(allocation)
    if changed.dropped and not source.dropped:
        raise changed.dropped[0].fault(
            FaultKind.LEAK, "the second call loses a buffer of the first"
        )


def leak(allocation: TrackedAllocation) -> Fault:
    return allocation.fault(FaultKind.LEAK, "a buffer is neither freed nor returned")


def _is_manual(allocation: TrackedAllocation) -> bool:
    return attribute(allocation.made_by, "bufferization.manual_deallocation") is not None


def donors_of(source: EntryFunction, guarantees: Guarantees) -> dict[int | None, int]:
    """For each result that must come back in an argument, that argument."""
    tensors = filter(source.is_tensor, range(len(source.inputs)))
    return {source.donated_to(number): number for number in tensors if guarantees.donates}


def check_donation(
    source: EntryFunction, call: CallOutcome, number: int, place: ResultPlace, donor: int
) -> None:
    is_dropped = place.kind == "argument" and place.number < len(source.inputs)
    if is_dropped and place.number != donor:
        problem = f"result {number} is not in argument {donor}, which is donated to it"
        raise Fault(FaultKind.WRONG_RESULT, problem)
    result = call.results[place.number] if place.kind == "result" else None
    if isinstance(result, MemRef) and not result.is_same_view(call.arguments[donor]):
        problem = f"result {number} is not the buffer of argument {donor}, which is donated to it"
        raise result.allocation.fault(FaultKind.WRONG_RESULT, problem)


def check_ownership(
    source: EntryFunction, call: CallOutcome, places: Sequence[ResultPlace], guarantees: Guarantees
) -> None:
    """Results have the numbers that they have in `source`."""
    donors = donors_of(source, guarantees)
    first: dict[TrackedAllocation, int] = {}
    for number, place in enumerate(places):
        if number in donors or place.kind != "result":
            continue
        if not isinstance(result := call.results[place.number], MemRef):
            continue
        allocation = result.allocation
        if guarantees.frees and allocation.kind is not MemoryKind.HEAP:
            problem = f"result {number} is {allocation.kind}"
            raise allocation.fault(FaultKind.UNOWNED_RESULT, problem)
        elif guarantees.distinct_results and first.setdefault(allocation, number) != number:
            problem = f"results {first[allocation]} and {number} are the same allocation"
            raise allocation.fault(FaultKind.UNOWNED_RESULT, problem)


def check_calls_share_nothing(first: CallOutcome, second: CallOutcome) -> None:
    """The caller frees the results of each call."""
    earlier = {result.allocation for result in first.results if isinstance(result, MemRef)}
    for result in second.results:
        if isinstance(result, MemRef) and result.allocation in earlier:
            raise result.allocation.fault(FaultKind.UNOWNED_RESULT, "two calls return one buffer")
