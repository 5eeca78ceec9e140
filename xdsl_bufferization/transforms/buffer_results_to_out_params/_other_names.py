"""Finds the writes that may reach a call's result under a name that is no alias of it.

A global, a stored buffer or an argument is *known elsewhere*: another function, a load or another
argument may give the same memory. Callers outside the module are taken to pass distinct buffers.
"""

from bisect import bisect_right

from xdsl.ir import Operation, OpResult

from xdsl_bufferization.analysis.aliases import Group, ModuleAliases
from xdsl_bufferization.analysis.call_graph import has_body
from xdsl_bufferization.analysis.origins import Origin
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces import Access


def is_known(wanted: Access, access: Access) -> bool:
    """Whether it is done for certain, and not just because unknown code may do anything."""
    return wanted in access and Access.ANY not in access


class OtherNames:
    def __init__(self, module: ModuleAliases) -> None:
        self._module, self._calls = module, module.calls
        self._known_elsewhere: set[Group] = set()
        self._variables: set[str] = set()
        self._writes: dict[Operation, list[int]] = {}
        """The positions at which each function may write memory that is known elsewhere."""
        unseen: set[Operation] = set()
        """The functions that may write more than their arguments."""
        for component in self._calls.components:
            scopes = list(filter(has_body, component))
            callees = [self._calls.callee[c] for op in scopes for c in self._calls.calls_in[op]]
            writers = [scope for scope in scopes if self._scan(scope)]
            if writers or not unseen.isdisjoint(callees):
                unseen.update(scopes)
            for scope in scopes:
                calls = [c for c in self._calls.calls_in[scope] if self._calls.callee[c] in unseen]
                self._writes[scope] += [module.of(scope).order.position[call] for call in calls]
                self._writes[scope].sort()

    def _scan(self, scope: Operation) -> bool:
        """Notes its own writes, and says whether any of them is to more than an argument."""
        aliases, is_unseen = self._module.of(scope), False
        is_called = self._calls.is_called(scope)
        writes = self._writes[scope] = list[int]()
        for op in aliases.order.ops:
            if type(op) is func.CallIndirectOp:
                writes.append(aliases.order.position[op])
                is_unseen = True
            elif type(op) is memref.GlobalOp and op.constant is None:
                self._variables.add(op.sym_name.data)
        for group in aliases.groups:
            is_stored = any(is_known(Access.CAPTURE, use.access) for use in group.uses)
            if group.opaque or is_stored or (group.arguments and is_called):
                self._known_elsewhere.add(group)
                found = [use.position for use in group.uses if is_known(Access.WRITE, use.access)]
                writes += found
                is_unseen |= group.opaque and bool(found)
        return is_unseen

    def may_write(self, result: OpResult, origin: Origin, until: int) -> bool:
        """Whether it may be written after its call and before the position `until`."""
        aliases = self._module.of(scope := self._calls.caller[result.op])
        is_variable = any(name in self._variables for name, _ in origin.globals)
        is_lent = origin.arguments and aliases.group(result) in self._known_elsewhere
        if not (origin.shared or is_variable or is_lent):
            return False
        writes = self._writes[scope]
        first = bisect_right(writes, aliases.order.position[result.op])
        return first < len(writes) and writes[first] <= until
