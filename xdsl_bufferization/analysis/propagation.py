"""Carries facts about values forward, through control flow and from returns to calls.

Invariant: a value has no fact until some path defines it, and from then on its fact only falls by
`meet`. So loops and recursion start from the best case, and each value is visited a few times.
"""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Generic, TypeVar

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.flow import FlowEdge
from xdsl_bufferization.analysis.scopes import SCOPES
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.control import ControlModel
from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.models.lookup import model_of

Fact = TypeVar("Fact")
_MOST_ROUNDS = 8


class Propagation(Generic[Fact]):
    """Solves `functions`, best given callees first. Calls of any others are ordinary ops."""

    def __init__(self, calls: CallGraph, functions: Iterable[Aliases]) -> None:
        self.facts: dict[SSAValue, Fact] = {}
        self.returned: dict[Operation, dict[int, Fact]] = {}
        """For each function, what holds of a result at all its returns."""
        self._calls = calls
        self._leaving: dict[SSAValue, list[FlowEdge]] = {}
        self._merged: set[SSAValue] = set()
        self._rounds = Counter[Operation]()
        self._pending: deque[Operation] = deque()
        for aliases in functions:
            self.returned[aliases.scope] = {}
            self._pending += aliases.order.ops
            self._merged.update(aliases.flow.arriving)
            self._leaving |= aliases.flow.leaving_as_it_is
        self._queued = set(self._pending)
        for function in self.returned:
            for argument in filter(self.tracks, function.regions[0].blocks[0].args):
                self._learn(argument, self.of_argument(argument))
        while self._pending:
            self._queued.remove(op := self._pending.popleft())
            self._visit(op)

    def tracks(self, value: SSAValue) -> bool:
        raise NotImplementedError

    def meet(self, one: Fact, other: Fact) -> Fact:
        raise NotImplementedError

    def unknown(self, value: SSAValue) -> Fact:
        raise NotImplementedError

    def of_argument(self, argument: BlockArgument) -> Fact:
        raise NotImplementedError

    def of_result(self, result: OpResult, model: Model | None) -> Fact:
        """What follows from the operands. It raises a `KeyError` while one has no fact."""
        raise NotImplementedError

    def of_call(self, result: OpResult, returned: Fact) -> Fact:
        """The callee's fact in terms of the caller's. It may raise a `KeyError` likewise."""
        raise NotImplementedError

    def widened(self, returned: Fact, function: Operation) -> Fact:
        """A weaker fact, for a recursion that does not settle."""
        return returned

    def _visit(self, op: Operation) -> None:
        if type(op) is func.ReturnOp:
            return self._return(op)
        if (op.regions or successors_of(op)) and type(op) not in SCOPES:
            followed = isinstance(model_of(op), ControlModel)
            for block in (*successors_of(op), *(region.first_block for region in op.regions)):
                for argument in filter(self.tracks, block.args if block else ()):
                    if not (followed and argument in self._merged):
                        self._learn(argument, self.unknown(argument))
        callee = self._calls.callee.get(op)
        for result in op.results:
            if not self.tracks(result) or result in self._merged:
                continue
            try:
                if callee is not None and callee in self.returned:
                    fact = self.of_call(result, self.returned[callee][result.index])
                else:
                    fact = self.of_result(result, model_of(op))
            except KeyError:
                continue
            self._learn(result, fact)

    def _return(self, op: Operation) -> None:
        function = op.parent_op()
        assert function is not None
        returned, changed = self.returned[function], False
        for index, value in enumerate(operands_of(op)):
            if (fact := self.facts.get(value)) is not None:
                old = returned.get(index)
                returned[index] = fact if old is None else self.meet(old, fact)
                changed |= returned[index] != old
        if changed:
            self._rounds[function] += 1
            # A function that rotates its arguments would else take one round for each.
            if function in self._calls.recursive and self._rounds[function] > _MOST_ROUNDS:
                returned.update({i: self.widened(fact, function) for i, fact in returned.items()})
            for call in self._calls.calls_to[function]:
                if self._calls.caller[call] in self.returned:
                    self._revisit(call)

    def _learn(self, value: SSAValue, fact: Fact) -> None:
        news = [(value, fact)]
        while news:
            value, fact = news.pop()
            if (old := self.facts.get(value)) is not None and (fact := self.meet(old, fact)) == old:
                continue
            self.facts[value] = fact
            news += [(edge.receiver, fact) for edge in self._leaving.get(value, ())]
            for use in value.uses:
                self._revisit(use.operation)

    def _revisit(self, op: Operation) -> None:
        if op not in self._queued:
            self._queued.add(op)
            self._pending.append(op)
