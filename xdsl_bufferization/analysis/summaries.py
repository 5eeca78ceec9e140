"""What a call does to its buffer arguments, and where its buffer results come from."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from xdsl_bufferization.analysis.escape import NO_ESCAPE, Escapes, as_callers_see
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.types import BUFFER_TYPES
from xdsl_bufferization.ir.graphs import reachable


class Effects(NamedTuple):
    """All that is done to a buffer."""

    access: Access = Access.NONE
    escapes: Escapes = NO_ESCAPE
    alignment: int = 1
    """The greatest that a use relies on, in bytes."""

    def joined(self, other: "Effects") -> "Effects":
        alignment = max(self.alignment, other.alignment)
        return Effects(self.access | other.access, self.escapes | other.escapes, alignment)


class ResultSummary(NamedTuple):
    group: int
    """Results with the same number may share memory."""
    arguments: tuple[int, ...] = ()
    """The arguments that it may share memory with."""
    new: bool = False
    """It may be memory that the call allocated."""
    opaque: bool = False
    """It may be a global, or come from a load or from unknown code."""
    effects: Effects = Effects()
    """What the callee did to it, such as storing it."""


class Summary(NamedTuple):
    parameters: tuple[Effects, ...]
    results: tuple[ResultSummary | None, ...]
    """`None` for a result that is no buffer."""


def summary_of_nothing(function: func.FuncOp) -> Summary:
    """Where the search for the summary of a recursive function starts."""
    signature = function.function_type
    outputs = enumerate(signature.outputs)
    results = [ResultSummary(i) if type(type_) in BUFFER_TYPES else None for i, type_ in outputs]
    return Summary((Effects(),) * len(signature.inputs), tuple(results))


def summarize(function: func.FuncOp, groups: Sequence[Group]) -> Summary:
    signature = function.function_type
    parameters = [Effects()] * len(signature.inputs)
    returned_as: list[list[Group]] = [[] for _ in signature.outputs]
    for group in groups:
        for i in group.arguments:
            parameters[i] = _effects_for_callers(group)
        for i in group.results:
            returned_as[i].append(group)

    def neighbours(node: int | Group) -> Sequence[int | Group]:
        return returned_as[node] if isinstance(node, int) else node.results

    # Results that share a group, directly or through others, get one summary.
    results: list[ResultSummary | None] = [None] * len(returned_as)
    for first, type_ in enumerate(signature.outputs):
        if results[first] is None and type(type_) in BUFFER_TYPES:
            joined = reachable(list[int | Group]([first]), neighbours)
            shared = _shared_summary(first, [node for node in joined if isinstance(node, Group)])
            for node in joined:
                if isinstance(node, int):
                    results[node] = shared
    return Summary(tuple(parameters), tuple(results))


def widened(summary: Summary, function: func.FuncOp) -> Summary:
    """What holds for one buffer argument is taken to hold for all."""
    is_buffer = [type(type_) in BUFFER_TYPES for type_ in function.function_type.inputs]
    effects = reduce(Effects.joined, summary.parameters, Effects())
    buffers = tuple(i for i, one in enumerate(is_buffer) if one)
    return Summary(
        tuple(effects if one else Effects() for one in is_buffer),
        tuple(r._replace(arguments=buffers) if r and r.arguments else r for r in summary.results),
    )


def _shared_summary(first: int, groups: Sequence[Group]) -> ResultSummary:
    return ResultSummary(
        first,
        tuple(sorted(i for group in groups for i in group.arguments)),
        any(group.allocations for group in groups),
        any(group.opaque for group in groups),
        reduce(Effects.joined, map(_effects_for_callers, groups), Effects()),
    )


def _effects_for_callers(group: Group) -> Effects:
    return Effects(group.access & ~Access.REPLACE, as_callers_see(group.escapes), group.alignment)
