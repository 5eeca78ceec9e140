"""What a caller must know of a call: what becomes of its operands, and who owns its results."""

from collections.abc import Mapping, Sequence
from enum import Enum, Flag, auto
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_bufferization.analysis.calling_convention import argument_attribute, donated_argument
from xdsl_bufferization.interfaces.ownership import OwnAllocatorModel
from xdsl_bufferization.interfaces.types import is_buffer


class ReturnConvention(Enum):
    """How a function returns its buffers."""

    OWNED = auto()
    """The caller owns each, though several may be one allocation."""
    DISTINCT = auto()
    """The caller owns each, and no two are one allocation."""
    FLAGGED = auto()
    """As they are, each with an `i1` that says whether the caller owns it."""
    INFERRED = auto()
    """As they are, with an `i1` only where the caller could not tell otherwise."""

    @property
    def clones(self) -> bool:
        """Whether a result that the function does not own must be cloned."""
        return self in (ReturnConvention.OWNED, ReturnConvention.DISTINCT)


class OperandEffect(Flag):
    """What an op does with a buffer, besides using it while it runs."""

    NONE = 0
    FREES = auto()
    KEEPS = auto()
    """It puts the buffer where others will find it, as in a global."""
    SOMETIMES = auto()
    """It frees or keeps the buffer on some paths only, and does not say on which."""
    LINGERS = auto()
    """The memory may still be used after the op, as by a send that has only been started."""
    IN_RESULTS = auto()
    """A result that is no buffer leads to the memory: an address, a tensor or a task's token."""
    OPENS = auto()
    """Of a buffer of buffers: it may pass on or free what it loads."""
    FILLS = auto()
    """Of a buffer of buffers: it leaves buffers in it that someone must free."""
    EMPTIES = auto()
    """Of a buffer of buffers: it frees what is in it."""


GIVES_UP = OperandEffect.FREES | OperandEffect.KEEPS


class ResultOwnership(NamedTuple):
    """What a caller knows of one buffer result."""

    owned: bool | None = True
    """`None` if the result's flag says so or, without a flag, if no sibling has its pointer."""
    flag: int | None = None
    """The `i1` result that says whether the caller owns it."""
    arguments: tuple[int, ...] = ()
    siblings: tuple[int, ...] = ()
    """The arguments and the other results that it may borrow from."""
    exact: bool = False
    """It always shows the one argument or sibling that is named."""
    foreign: bool = False
    """It may be memory that is neither new nor an argument's."""
    shifted: bool = False
    """Its pointer may not be that of its allocation."""
    filled: bool = False
    """It holds buffers that someone must free."""
    settled: bool = False
    """An earlier run has seen to it, in the callee and so in the callers too."""
    freed_by: OwnAllocatorModel | None = None
    """The model that builds its free, if the allocator does not."""


class CallOwnership(NamedTuple):
    effects: Sequence[OperandEffect]
    """One for each operand."""
    results: Mapping[int, ResultOwnership]
    stores: Sequence[tuple[int, int]] = ()
    """Pairs of operands, of which it stores the first in the second."""
    changed: bool = False
    """The callee is about to return its results differently."""


def owned_results(
    buffers: Sequence[int], sharing: Sequence[Sequence[int]] = ()
) -> dict[int, ResultOwnership]:
    """Of the results in one of the lists of `sharing`, the first with each pointer owns."""
    results = dict.fromkeys(buffers, ResultOwnership())
    for indices in sharing:
        for count, i in enumerate(indices[1:], 1):
            results[i] = ResultOwnership(None, siblings=tuple(indices[:count]))
    return results


def same_as_argument(index: int) -> ResultOwnership:
    return ResultOwnership(False, arguments=(index,), exact=True, foreign=True)


def donated_results(function: Operation | None, results: Sequence[int]) -> dict[int, int]:
    """Those of `results` that come back in the buffer of an argument, each with that argument."""
    found = {i: donated_argument(function, i) for i in results} if function else {}
    return {i: argument for i, argument in found.items() if argument is not None}


def of_unknown_callee(
    call: Operation, declaration: Operation | None, returns: ReturnConvention
) -> CallOwnership:
    """A function with no body returns new buffers.

    It may use an argument until the end of the call's block, as a send does until its wait, unless
    `bufferization.access` says what it does.
    """
    effects: list[OperandEffect] = []
    for i in range(len(call.operands)):
        is_described = argument_attribute(declaration, i, "bufferization.access") is not None
        effects.append(OperandEffect.NONE if is_described else OperandEffect.LINGERS)
    buffers = [i for i, result in enumerate(call.results) if is_buffer(result)]
    donated = donated_results(declaration, buffers)
    new = [i for i in buffers if i not in donated]
    results = owned_results(new, [new] if returns is ReturnConvention.OWNED else [])
    results.update({i: same_as_argument(argument) for i, argument in donated.items()})
    return CallOwnership(effects, results)
