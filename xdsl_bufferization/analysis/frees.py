"""The frees that a program has, and the conditions that they stand under."""

from xdsl.dialects.builtin import DenseArrayBase, IntegerType, i1
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects import bufferization, func, memref, scf
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BUFFER_TYPES
from xdsl_bufferization.ir.raw import operands_of, ops_of

MANUAL = "bufferization.manual_deallocation"
"""The attribute on an allocation, or on a call, whose buffers the program itself sees to."""

MARK = "ownership"
"""The attribute on the ops that act on a flag. It tells a second run that their work is done.

On a function, it says that the last results are flags: one for each buffer result or, where it is
an array, for each that it lists. On a return, it says that no two results own one allocation.
"""

_IDLE_OPS = frozenset[type]((scf.YieldOp, memref.ExtractStridedMetaDataOp))


def constant_truth(condition: SSAValue) -> bool | None:
    return None if (known := constant_of(condition)) is None else bool(known)


def condition_of(free: Operation) -> SSAValue | None:
    """The condition of a `bufferization.dealloc` of one buffer, unless it always holds."""
    if type(free) is not bufferization.DeallocOp or constant_truth(operands_of(free)[1]):
        return None
    return operands_of(free)[1]


def guard_of(free: Operation) -> Operation | None:
    """The `scf.if` that does nothing but decide whether `free` runs."""
    guard = free.parent_op()
    if type(guard) is not scf.IfOp or guard.results:
        return None
    blocks = [block for region in guard.regions for block in region.blocks]
    ends = (free.prev_op and free.prev_op.prev_op, free.next_op and free.next_op.next_op)
    if ends[0] is not None or ends[1] is not None:
        return None
    idle = all(op is free or type(op) in _IDLE_OPS for block in blocks for op in ops_of(block))
    return guard if idle else None


def is_marked(free: Operation) -> bool:
    """Whether deallocation made it, to run only if the function owns the buffer."""
    return any(op is not None and MARK in op.attributes for op in (free, guard_of(free)))


def flag_results(function: Operation) -> dict[int, int]:
    """For each buffer result that deallocation has given a flag, the result that is the flag."""
    mark = function.attributes.get(MARK)
    if mark is None or not isinstance(function, func.FuncOp):
        return {}
    outputs = function.function_type.outputs.data
    flagged = buffers = [i for i, type_ in enumerate(outputs) if type(type_) in BUFFER_TYPES]
    if isa(mark, DenseArrayBase[IntegerType]):
        flagged = list(mark.get_values())
    first = len(outputs) - len(flagged)
    # The signature may have changed since.
    if not set(flagged) <= set(buffers) or any(type_ != i1 for type_ in outputs[first:]):
        return {}
    return {result: flag for flag, result in enumerate(flagged, first)}
