"""The ways in which a use takes a buffer out of sight, or ties it to its memory.

A stage that moves, shares or frees memory names the reasons that it tolerates, and leaves a buffer
with any other alone. So a new reason stops those stages until someone has thought about it. One
that lets the buffer be reached under another name must also be added wherever `STORED` is named.

`escape_reasons` judges one use from its op's model. `aliases.py` adds what depends on more than the
use: it exempts operands that are only handed on, and finds `OUTLIVED_BY_TASK`.
"""

from enum import Enum

from xdsl.ir import Operation

from xdsl_bufferization.dialects import arith, bufferization, func
from xdsl_bufferization.interfaces.data import (
    Access,
    DestinationModel,
    FreeModel,
    Model,
    NewTensorModel,
)
from xdsl_bufferization.interfaces.types import is_tensor


class Escape(Enum):
    """The gravest comes first. Each value is said in a message, before the op."""

    UNKNOWN_CODE = "it is passed to unknown code,"
    """An op with no model, or a function with no body, may do anything with it."""
    STORED = "it is stored or kept by"
    """`memref.store %buffer, %table[%i]`: a load may give it again at any time."""
    AS_TENSOR = "it is seen as a tensor by"
    """`bufferization.to_tensor %buffer`: its uses go on as those of the tensor."""
    OUTLIVED_BY_TASK = "a task may use it beyond its block, at"
    CONSUMED = "it is freed as a side effect of"
    """By a callee, or by `memref.realloc`."""
    INVARIANT = "its contents must never change, for"
    ADDRESS = "its address is taken by"
    ADDRESS_COMPARED = "its address is compared after"
    """As deallocation does, to tell buffers apart. No pointer is made from it."""
    FREED = "it is freed by"
    """By an op that does nothing else."""
    RETURNED = "it is returned by"


Escapes = frozenset[Escape]
NO_ESCAPE: Escapes = frozenset()

FREES: Escapes = frozenset((Escape.FREED, Escape.CONSUMED))
IN_SIGHT: Escapes = FREES | {Escape.RETURNED, Escape.INVARIANT}
"""After these, the function still reaches the buffer through its buffer values alone."""

_PLAIN = (Access.NONE, Access.READ, Access.WRITE, Access.UPDATE, Access.OVERWRITE)
_COMPUTING = (DestinationModel, NewTensorModel)


def escape_reasons(op: Operation, model: Model | None, access: Access) -> Escapes:
    """For a buffer operand with which `op` does `access`."""
    if type(op) is func.ReturnOp:
        return frozenset((Escape.RETURNED,))
    # The tensor results of a computation have memory of their own.
    gives_tensor = any(map(is_tensor, op.results)) and not isinstance(model, _COMPUTING)
    if access in _PLAIN and not gives_tensor:
        return NO_ESCAPE
    if Access.ANY in access:
        return frozenset((Escape.UNKNOWN_CODE,))
    reasons = [Escape.AS_TENSOR] if gives_tensor else []
    if Access.CAPTURE in access:
        reasons.append(Escape.STORED)
    if Access.INVARIANT in access:
        reasons.append(Escape.INVARIANT)
    if Access.FREE in access:
        only_frees = isinstance(model, FreeModel) or type(op) is bufferization.DeallocOp
        reasons.append(Escape.FREED if only_frees else Escape.CONSUMED)
    if Access.ADDRESS in access:
        reasons.append(Escape.ADDRESS_COMPARED if _is_only_compared(op) else Escape.ADDRESS)
    return frozenset(reasons)


def as_callers_see(reasons: Escapes) -> Escapes:
    """What it means at a call that the callee has `reasons` for a parameter."""
    consumed = {Escape.CONSUMED} if Escape.FREED in reasons else NO_ESCAPE
    return (reasons - {Escape.RETURNED, Escape.FREED}) | consumed


def gravest(reasons: Escapes) -> Escape:
    """The one to name in a message."""
    return next(reason for reason in Escape if reason in reasons)


def _is_only_compared(op: Operation) -> bool:
    users = [use.operation for result in op.results for use in result.uses]
    return bool(op.results) and all(type(user) is arith.CmpiOp for user in users)
