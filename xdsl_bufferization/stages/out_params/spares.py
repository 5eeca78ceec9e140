"""Gives a callee in a loop a spare buffer, for a result that is new only on some paths."""

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.calling_convention import DISTINCT
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Allocator
from xdsl_bufferization.rewriting.lifting import Lifting
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def give_spare_buffers(calls: CallGraph, rewriter: IRRewriter, allocator: Allocator) -> None:
    """The loop can then have fixed buffers. Elsewhere a spare would only be held in vain."""
    if not any(map(calls.is_internal, buffer_returning(calls))):
        return
    lifting, repeated = Lifting(calls, rewriter, allocator), set[Operation]()
    for function in reversed(buffer_returning(calls)):
        for call in calls.calls_to[function]:
            caller = calls.caller[call]
            loop = lifting.module.of(caller).order.loop_around(call)
            if caller in repeated or (loop is not None and not loop.parallel):
                repeated.add(function)
    for function in calls.callees_first:
        lifting.refresh(function)
        if function in repeated and isinstance(function, func.FuncOp):
            # Of several allocations, all but one would be idle.
            lifting.lift(function, lambda group: not group.allocations[1:], {DISTINCT: UnitAttr()})
