"""The bytes that count toward a function's peak, but that no plan can move."""

from collections.abc import Iterator

from xdsl.ir import Attribute

from xdsl_bufferization.analysis.lifetimes import Lifetime
from xdsl_bufferization.analysis.live_bytes import SampleSizes, SizedSpan, Span
from xdsl_bufferization.analysis.scopes import is_public
from xdsl_bufferization.analysis.sizes import Size
from xdsl_bufferization.interfaces.data import AllocationModel
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.models.lookup import is_stack_allocation, model_of
from xdsl_bufferization.stages.planning.function import FunctionBuffers


def own_allocation(function: FunctionBuffers, lifetime: Lifetime, samples: SampleSizes) -> Span:
    """For a buffer that shares nothing."""
    op = lifetime.buffer.op
    size = function.sizes.bytes(lifetime.buffer) or Size(0)
    # A stack frame is as large at any one moment as at any other.
    if is_stack_allocation(op):
        size = Size(0)
    if isinstance(model := model_of(op), AllocationModel):
        return lifetime.first, lifetime.last, samples.bytes(size, model.alignment(op) or 1)
    # While a call runs, its result is a part of the callee's peak.
    return function.order.end(op) + 1, lifetime.last, samples.bytes(size, 1)


def sized_spans(function: FunctionBuffers) -> list[SizedSpan]:
    """Of all its buffers on the heap, where none shares anything."""
    return [
        (lifetime.first, lifetime.last, size)
        for lifetime in function.lifetimes
        if not is_stack_allocation(lifetime.buffer.op)
        and (size := function.sizes.bytes(lifetime.buffer)) is not None
    ]


def copied_results(
    function: FunctionBuffers, samples: SampleSizes
) -> Iterator[tuple[Attribute, Span]]:
    """Deallocation will copy what a public function returns and does not own. With its space."""
    aliases = function.aliases
    if not is_public(aliases.scope):
        return
    for op in aliases.returns:
        position = aliases.order.position[op]
        for value in filter(is_buffer, op.operands):
            if not aliases.group(value).allocations:
                amount = samples.bytes(function.sizes.bytes(value) or Size(0), 1)
                yield BufferType.of(value.type).space, (position, position, amount)
