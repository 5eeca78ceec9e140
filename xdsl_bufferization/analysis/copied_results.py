"""Could a caller tell if a call gave it a copy, in place of the buffer that the callee returns?

    %row = call @first_row(%matrix)
    memref.store %x, %matrix[%i, %j]    // it could: a copy of the row would miss this
    memref.load %row[%j]

The write may also come under a name that is no alias in the caller. A global, a stored buffer or an
argument is *known elsewhere*: another function, a load or another argument may give its memory.
"""

from bisect import bisect_right
from functools import cached_property

from xdsl.ir import Operation, OpResult

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph, buffer_returning
from xdsl_bufferization.analysis.calling_convention import forbids_aliasing, is_distinct
from xdsl_bufferization.analysis.escape import Escape
from xdsl_bufferization.analysis.groups import Group
from xdsl_bufferization.analysis.lifetimes import Lifetimes
from xdsl_bufferization.analysis.origins import Origin, Origins
from xdsl_bufferization.analysis.scopes import has_body, scope_of
from xdsl_bufferization.analysis.symbols import symbol_name
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.data import Access
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.graphs import reachable

_ANY_BUFFER_WILL_DO = frozenset((Escape.RETURNED, Escape.INVARIANT))
_THROUGH_POINTERS = frozenset((Escape.UNKNOWN_CODE, Escape.ADDRESS))
"""After these, a write that we do not see may come at any time."""


class CopiedResults:
    def __init__(self, module: ModuleAliases, origins: Origins) -> None:
        self._module, self._calls, self._origins = module, module.calls, origins
        self._lifetimes: dict[Operation, Lifetimes] = {}
        self._last_write: dict[Group, int] = {}
        self._first_pointer: dict[Group, int] = {}
        self._last_escape: dict[Group, int] = {}

    @staticmethod
    def of(calls: CallGraph) -> "CopiedResults":
        module = ModuleAliases(calls)
        return CopiedResults(module, Origins(calls, map(module.of, buffer_returning(calls))))

    def lifetimes(self, scope: Operation) -> Lifetimes:
        if scope not in self._lifetimes:
            self._lifetimes[scope] = Lifetimes(self._module.of(scope))
        return self._lifetimes[scope]

    def can_tell(self, result: OpResult) -> bool:
        """Whether any code in the module can, also further up where the caller returns it."""
        return result in self._telling

    def is_written_later(self, result: OpResult) -> bool:
        """Whether it, or an alias of it in the caller, may be written after the call."""
        lifetimes = self.lifetimes(scope_of(result.op))
        group, order = lifetimes.aliases.group(result), lifetimes.aliases.order
        if result.op not in order.position:
            return False
        self._describe(group, lifetimes)
        position, last_write = order.position[result.op], self._last_write[group]
        if last_write > position or self._first_pointer[group] < position:
            return True
        return last_write > 0 and result in lifetimes.carried

    def is_written_elsewhere(self, result: OpResult) -> bool:
        """Whether its memory may be written under another name while the caller needs it."""
        lifetimes = self.lifetimes(scope := scope_of(result.op))
        aliases, origin = lifetimes.aliases, self._origin(result)
        is_variable = any(name in self._variables for name, _ in origin.globals)
        is_lent = origin.arguments and self._is_known_elsewhere(aliases.group(result), scope)
        if not (origin.shared or origin.unknown or is_variable or is_lent):
            return False
        writes = self._writes_elsewhere[scope]
        if result in lifetimes.carried or result.op not in aliases.order.position:
            return bool(writes)
        first = bisect_right(writes, aliases.order.position[result.op])
        return first < len(writes) and writes[first] <= lifetimes.last_needed(result)

    def _origin(self, result: OpResult) -> Origin:
        callee = self._calls.callee.get(result.op)
        if callee is None or callee not in self._origins.returned:
            return Origin(shared=True)
        return self._origins.returned[callee].get(result.index, Origin(new=True))

    def _describe(self, group: Group, lifetimes: Lifetimes) -> None:
        if group in self._last_write:
            return
        order, uses = lifetimes.aliases.order, group.uses
        unseen = _THROUGH_POINTERS | {Escape.STORED}
        writes = [use for use in uses if Access.WRITE in use.access or use.escapes & unseen]
        ends = [max(use.position, order.task_end(use.op, 0)) for use in writes]
        self._last_write[group] = max(ends, default=0)
        pointers = [use.position for use in uses if use.escapes & _THROUGH_POINTERS]
        self._first_pointer[group] = min(pointers, default=order.last)
        escapes = [use.position for use in uses if not use.escapes <= _ANY_BUFFER_WILL_DO]
        self._last_escape[group] = max(escapes, default=0)

    @cached_property
    def _telling(self) -> set[OpResult]:
        found: list[OpResult] = []
        returned_as: dict[tuple[Operation | None, int], list[OpResult]] = {}
        for scope in filter(has_body, self._calls.scopes):
            aliases = self._module.of(scope)
            calls = [op for op in aliases.order.ops if isinstance(op, _CALLS)]
            for result in (result for op in calls for result in op.results if is_buffer(result)):
                group = aliases.group(result)
                is_out_of_sight = bool(group.results) and scope in self._calls.address_taken
                if is_out_of_sight or self._caller_can_tell(result):
                    found.append(result)
                for i in group.results:
                    returned_as.setdefault((scope, i), []).append(result)

        def further_down(result: OpResult) -> list[OpResult]:
            return returned_as.pop((self._calls.callee.get(result.op), result.index), [])

        return set(reachable(found, further_down))

    def _caller_can_tell(self, result: OpResult) -> bool:
        """Besides by a write, it can by what it frees or stores, by an address or an alignment."""
        if self.is_written_later(result) or self.is_written_elsewhere(result):
            return True
        aliases = self._module.of(scope_of(result.op))
        group = aliases.group(result)
        return group.alignment > 1 or self._last_escape[group] > aliases.order.position[result.op]

    # Memory that is known elsewhere

    @cached_property
    def _variables(self) -> set[str | None]:
        return {symbol_name(op) for op in self._calls.symbols.variables}

    def _is_known_elsewhere(self, group: Group, scope: Operation) -> bool:
        """Arguments may overlap, also those of a public function, unless it says otherwise."""
        if group.opaque or Escape.STORED in group.escapes:
            return True
        return any(
            not (is_distinct(scope, i) or forbids_aliasing(scope, i)) for i in group.arguments
        )

    @cached_property
    def _writes_elsewhere(self) -> dict[Operation, list[int]]:
        """The positions at which each function may write memory that is known elsewhere."""
        calls, writes = self._calls, dict[Operation, list[int]]()
        beyond_arguments: list[Operation] = []
        for scope in filter(has_body, calls.scopes):
            aliases = self._module.of(scope)
            indirect = [op for op in aliases.order.ops if type(op) is func.CallIndirectOp]
            writes[scope] = [aliases.order.position[op] for op in indirect]
            if indirect:
                beyond_arguments.append(scope)
            for group in aliases.groups:
                if self._is_known_elsewhere(group, scope):
                    found = [use.position for use in group.uses if Access.WRITE in use.access]
                    writes[scope] += found
                    if found and group.opaque:
                        beyond_arguments.append(scope)
        for function in reachable(beyond_arguments, calls.callers_of):
            for call in calls.calls_to[function]:
                position = self._module.of(calls.caller[call]).order.position
                if call in position:
                    writes[calls.caller[call]].append(position[call])
        return {scope: sorted(positions) for scope, positions in writes.items()}


_CALLS = func.CallOp | func.CallIndirectOp
