"""Who calls whom."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import cast

from xdsl.ir import Operation

from xdsl_bufferization.analysis.scopes import has_body, is_public, scopes_in
from xdsl_bufferization.analysis.symbols import SymbolIndex
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.types import BUFFER_TYPES
from xdsl_bufferization.ir.graphs import components


class CallGraph:
    """The calls that `scopes` make. For a whole unit, those are also all the calls of them."""

    def __init__(self, symbols: SymbolIndex, scopes: Sequence[Operation]) -> None:
        self.symbols = symbols
        self.scopes = scopes
        """Functions, and modules: the ops right in a module count as its body."""
        self.functions = [op for op in scopes if isinstance(op, func.FuncOp)]
        self.callee: dict[Operation, func.FuncOp] = {}
        """The target of each direct call."""
        self.caller: dict[Operation, Operation] = {}
        """The scope around each direct call."""
        self.calls_in: dict[Operation, list[Operation]] = {op: [] for op in scopes}
        self.calls_to: dict[Operation, list[Operation]] = {op: [] for op in scopes}
        self.address_taken: set[Operation] = set()
        """Functions that something other than a direct call names."""
        for scope in scopes:
            for op, target, is_call in symbols.uses_in(scope):
                if not isinstance(target, func.FuncOp):
                    continue
                if is_call:
                    self.callee[op], self.caller[op] = target, scope
                    self.calls_in[scope].append(op)
                    self.calls_to.setdefault(target, []).append(op)
                else:
                    self.address_taken.add(target)
        self.components = components(scopes, self._callees_among_scopes)
        """Groups of mutually recursive scopes, callees before their callers."""
        self.recursive = {op for group in self.components if len(group) > 1 for op in group}
        self.recursive.update(op for call, op in self.caller.items() if self.callee[call] is op)

    @staticmethod
    def of(root: Operation) -> "CallGraph":
        """Of all functions and modules under `root`."""
        return CallGraph(SymbolIndex(root), scopes_in(root))

    def _callees_among_scopes(self, scope: Operation) -> list[Operation]:
        callees = (self.callee[call] for call in self.calls_in[scope])
        return [callee for callee in callees if callee in self.calls_in]

    @property
    def callees_first(self) -> list[Operation]:
        return [scope for component in self.components for scope in component]

    def is_called(self, function: Operation) -> bool:
        """Whether the module calls it, or may do so through its address."""
        return bool(self.calls_to.get(function)) or function in self.address_taken

    def is_internal(self, function: Operation) -> bool:
        """Whether its body and all its callers are known, so that its signature may change."""
        is_private = type(function) is func.FuncOp and not is_public(function)
        return is_private and has_body(function) and function not in self.address_taken

    def callers_of(self, function: Operation) -> list[Operation]:
        return [self.caller[call] for call in self.calls_to[function]]

    def solve(
        self, scopes: Iterable[Operation], visit: Callable[[Operation], Iterable[Operation]]
    ) -> None:
        """Finds a fixed point: visits `scopes`, callees first, until no visit is outdated.

        `visit` returns the scopes that must be visited again, which as a rule are the callers of
        a function whose summary has changed. Summaries must only grow, so that this ends.
        """
        wanted = set(scopes)
        order = [scope for scope in self.callees_first if scope in wanted]
        number = {scope: i for i, scope in enumerate(order)}
        cycle = {scope: i for i, component in enumerate(self.components) for scope in component}
        # A cycle of calls is swept in rounds, or else each change would start a sweep of its own.
        queue = [(cycle[scope], 0, i) for i, scope in enumerate(order)]
        while queue:
            _, round_, i = heappop(queue)
            wanted.remove(order[i])
            for scope in visit(order[i]):
                if scope in number and scope not in wanted:
                    wanted.add(scope)
                    in_cycle = cycle[scope] == cycle[order[i]]
                    next_round = round_ + (number[scope] <= i) if in_cycle else 0
                    heappush(queue, (cycle[scope], next_round, number[scope]))


def returns_buffer(op: Operation) -> bool:
    """Whether it is a function with a body and a buffer result."""
    if type(op) is not func.FuncOp or not has_body(op):
        return False
    return any(type(type_) in BUFFER_TYPES for type_ in op.function_type.outputs.data)


def buffer_returning(calls: CallGraph) -> list[func.FuncOp]:
    """Those functions, callees first."""
    return cast(list[func.FuncOp], list(filter(returns_buffer, calls.callees_first)))
