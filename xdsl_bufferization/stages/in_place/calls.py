"""Applies the summary of a callee to the tensors of one call."""

from collections.abc import Callable

from xdsl.ir import Operation

from xdsl_bufferization.interfaces import Access, BufferType
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.in_place.memory import BufferAssignment, RootBuffer, Subset, new_root
from xdsl_bufferization.stages.in_place.state import InPlaceState
from xdsl_bufferization.stages.in_place.summaries import TensorSummary
from xdsl_bufferization.stages.in_place.writes import InPlaceWrites

Widen = Callable[[Operation, int, BufferType], bool]
"""Asks the callee of a call to take a parameter with another layout. False if it will not."""


def first_argument(call: Operation, summary: TensorSummary) -> int:
    """An indirect call has its callee before the arguments."""
    return len(operands_of(call)) - len(summary.parameters)


def accesses_of_call(call: Operation, summary: TensorSummary) -> list[Access]:
    accesses = [Access.READ] * first_argument(call, summary)
    for i in range(len(summary.parameters)):
        if i in summary.writes:
            accesses.append(Access.UPDATE if i in summary.reads else Access.OVERWRITE)
        else:
            accesses.append(Access.READ if i in summary.reads else Access.NONE)
    return accesses


def visit_call(
    state: InPlaceState,
    writes: InPlaceWrites,
    call: Operation,
    summary: TensorSummary,
    widen: Widen,
) -> None:
    first = first_argument(call, summary)
    for k, wanted in enumerate(summary.parameters):
        if wanted is None:
            continue
        given = state.operand(call, first + k).type
        if not given.fits(wanted) and not widen(call, k, given):
            state.copy_because(
                (call, first + k), f"the callee takes it as {wanted.memref()}", wanted
            )
    shields = summary.is_worst_case and state.options.policies.shield_arguments_from_declarations
    for k in sorted(summary.writes):
        operand = (call, first + k)
        if shields and not state.is_local(state.operand(*operand).root):
            state.copy_because(operand, "a function without a body may write it")
        writes.write(operand)
        if (decision := state.plan.out_of_place.get(operand)) is not None:
            state.put_out_of_place(operand, decision.reason, summary.parameters[k])
        # call @f(%t, %t): the callee takes the arguments that it writes to be apart.
        state.pin(operand, state.position)
    for k in sorted(summary.retains):
        state.retain((call, first + k), state.order.last + 1)
    _define_results(state, call, summary)


def _define_results(state: InPlaceState, call: Operation, summary: TensorSummary) -> None:
    first = first_argument(call, summary)
    results = {
        i: new_root(result_type, state.position)
        for i, result_type in enumerate(summary.results)
        if result_type is not None
    }
    for i, k in summary.equivalent.items():
        argument = state.operand(call, first + k)
        results[i] = BufferAssignment(argument.subset, argument.type)
    for shared in summary.sharing:
        why_read_only = "a call may give read-only memory" if shared.read_only else ""
        any_of_them = RootBuffer(state.position, why_read_only)
        any_of_them.stand_in_for([state.operand(call, first + k).subset for k in shared.arguments])
        for i in shared.results:
            results[i].root.stand_in_for([Subset(any_of_them, ())])
    for i, assignment in results.items():
        state.define(call.results[i], assignment)
