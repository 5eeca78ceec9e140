"""Which allocations can live in one fixed place each, and which frees then go.

Invariant: an allocation is chosen only if it never runs while an earlier buffer of its own is still
needed, and if each free that may get it gets nothing but chosen allocations. It assumes that the
module is not entered by two threads at once.
"""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.escape import Escape, gravest
from xdsl_bufferization.analysis.frees import guard_of, is_marked
from xdsl_bufferization.analysis.groups import BufferUse
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.data import (
    AllocationModel,
    CloneModel,
    GlobalModel,
)
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, BufferType
from xdsl_bufferization.ir.errors import describe
from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.globals.overlap import overlapping_lifetimes

_NOT_EQUAL = 1
"""The predicate `ne` of `arith.cmpi`."""


class _Node(NamedTuple):
    """A buffer that is no view, on a search against the flow of buffers."""

    root: SSAValue | int
    """A number stands for that result of `scope`, so that calls need not meet each return."""
    scope: Operation
    may_ascend: bool
    """False in a callee that was entered by its result: the call has shown its own operands."""


class StaticStorage:
    def __init__(self, calls: CallGraph) -> None:
        self._module, self._calls = ModuleAliases(calls), calls
        bodies = [self._module.of(scope) for scope in self._calls.scopes if has_body(scope)]
        self.allocations = {
            op.results[0]: aliases.scope
            for aliases in bodies
            for op, model in zip(aliases.order.ops, aliases.order.models, strict=True)
            if isinstance(model, CloneModel)
            or (isinstance(model, AllocationModel) and not model.on_stack(op))
        }
        """Each heap allocation, and its function."""
        self.reasons: dict[SSAValue, str] = {
            buffer: reason for buffer in self.allocations if (reason := _unfit(buffer))
        }
        """Why each of the others stays on the heap."""
        self.frees: list[BufferUse] = []
        """Those of the chosen allocations."""
        if len(self.reasons) == len(self.allocations):
            return
        frees = self._exclude_escaping(bodies)
        hopeful = {buffer for buffer in self.allocations if buffer not in self.reasons}
        self.reasons.update(overlapping_lifetimes(self._module, hopeful))
        self._exclude_shared_frees(frees)

    def print_remarks(self) -> None:
        for buffer in self.allocations:
            if (reason := self.reasons.get(buffer)) is not None:
                name = f"%{buffer.name_hint} = " if buffer.name_hint else ""
                remark = f"{name}{describe(buffer.op)} stays on the heap: {reason}"
                print(f"remark: {remark}", file=sys.stderr)

    def _node(self, value: SSAValue, scope: Operation, may_ascend: bool) -> _Node:
        root = self._module.of(scope).root(value)
        return _Node(root, scope, may_ascend and root not in self.allocations)

    def _sources(self, node: _Node) -> list[_Node]:
        root, scope, may_ascend = node
        if isinstance(root, int):
            ends = self._module.of(scope).returns
            return [self._node(operands_of(end)[root], scope, False) for end in ends]
        if (edges := self._module.of(scope).flow.arriving.get(root)) is not None:
            return [self._node(edge.value, scope, may_ascend) for edge in edges]
        if _is_parameter(root, scope):
            calls = self._calls.calls_to[scope] if may_ascend else ()
            index = cast(BlockArgument, root).index
            return [self._node(operands_of(c)[index], self._calls.caller[c], True) for c in calls]
        if not isinstance(root, OpResult) or not (summary := self._module.of_call(root.op)):
            return []
        callee, known = self._calls.callee[root.op], summary.results[root.index]
        assert known is not None
        passed = [self._node(operands_of(root.op)[i], scope, may_ascend) for i in known.arguments]
        return [*passed, _Node(root.index, callee, False)] if known.new or known.opaque else passed

    def _upstream(self, starts: Iterable[_Node], seen: set[_Node]) -> Iterator[_Node]:
        pending = list(starts)
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                pending += self._sources(node)

    def _allocations_among(self, nodes: Iterable[_Node]) -> list[SSAValue]:
        return [cast(SSAValue, node.root) for node in nodes if node.root in self.allocations]

    def _exclude_escaping(self, bodies: Sequence[Aliases]) -> list[tuple[BufferUse, _Node]]:
        """Also returns the frees that can be removed."""
        frees: list[tuple[BufferUse, _Node]] = []
        seen: set[_Node] = set()
        for aliases in bodies:
            scope = aliases.scope
            for use in (use for group in aliases.groups for use in group.uses):
                if self._module.of_call(use.op):
                    continue
                is_return = Escape.RETURNED in use.escapes
                if Escape.FREED in use.escapes:
                    frees.append((use, self._node(use.value, scope, True)))
                elif how := self._how_returned(scope) if is_return else _how_it_escapes(use):
                    start = self._node(use.value, scope, not is_return)
                    for buffer in self._allocations_among(self._upstream([start], seen)):
                        self.reasons.setdefault(buffer, f"{how} {describe(use.op)}")
        return frees

    def _how_returned(self, function: Operation) -> str | None:
        if self._calls.is_internal(function):
            return None
        if function in self._calls.address_taken:
            return "it is returned from a function whose address is taken, by"
        return "it is returned from a public function, by"

    def _exclude_shared_frees(self, frees: Sequence[tuple[BufferUse, _Node]]) -> None:
        """Buffers that are tied together by frees go together, or stay together."""
        ties: dict[_Node, list[_Node]] = {}
        for node in self._upstream((node for _, node in frees), set()):
            ties.setdefault(node, [])
            for source in self._sources(node):
                ties[node].append(source)
                ties.setdefault(source, []).append(node)
        careless = (n for use, n in frees if not _spares_arguments(use, self._module.of(n.scope)))
        unguarded = set(self._upstream(careless, set()))
        freed_by = {node: use.op for use, node in frees}
        chosen: set[_Node] = set()
        for tied in components(ties, ties.__getitem__):
            buffers = self._allocations_among(tied)
            if any(self._needs_its_free(node, node in unguarded) for node in tied):
                free = next(freed_by[node] for node in reversed(tied) if node in freed_by)
                reason = f"it shares a free with a buffer that stays, such as {describe(free)}"
                for buffer in buffers:
                    self.reasons.setdefault(buffer, reason)
            elif buffers:
                chosen.update(tied)
        self.frees = [use for use, node in frees if node in chosen]

    def _needs_its_free(self, node: _Node, unguarded: bool) -> bool:
        root, scope, may_ascend = node
        if root in self.allocations:
            return root in self.reasons
        if isinstance(root, int) or root in self._module.of(scope).flow.arriving:
            return False
        if _is_parameter(root, scope):
            return unguarded and may_ascend and not self._calls.is_internal(scope)
        if not isinstance(root, OpResult):
            return True
        never_freed = isinstance(model_of(root.op), GlobalModel | AllocationModel)
        return not never_freed and not self._module.of_call(root.op)


def _how_it_escapes(use: BufferUse) -> str | None:
    # Distinct buffers stay distinct as globals, so their addresses compare as before.
    reasons = use.escapes - {Escape.ADDRESS_COMPARED}
    return gravest(reasons).value if reasons else None


def _is_parameter(value: SSAValue, scope: Operation) -> bool:
    return value.owner is scope.regions[0].first_block


def _unfit(buffer: OpResult) -> str | None:
    if isinstance(model_of(buffer.op), CloneModel):
        return "it starts with the contents of another buffer"
    if not (type_ := BufferType.of(buffer.type)).is_static:
        return "its shape is dynamic"
    if type(type_.element) in BUFFER_TYPES:
        return "it holds buffers, which must not outlast the call"
    if not type_.is_identity:
        return "a global cannot have its layout"
    return "it depends on operands" if operands_of(buffer.op) else None


def _spares_arguments(free: BufferUse, aliases: Aliases) -> bool:
    """Whether an ownership flag, or a comparison of addresses, keeps all arguments from it."""
    if is_marked(free.op):
        return True
    guard = guard_of(free.op)
    if guard is None or free.op.parent_region() is not guard.regions[0]:
        return False
    root, spared = aliases.root(free.value), set[SSAValue]()
    conditions = [operands_of(guard)[0]]
    seen = set(conditions)
    for condition in conditions:
        if type(op := condition.owner) is arith.AndIOp:
            conditions += [value for value in operands_of(op) if value not in seen]
            seen.update(operands_of(op))
        elif type(op) is arith.CmpiOp and op.predicate.value.data == _NOT_EQUAL:
            kind = memref.ExtractAlignedPointerAsIndexOp
            pointers = [value.owner for value in operands_of(op)]
            compared = {aliases.root(one.source) for one in pointers if type(one) is kind}
            spared.update(compared - {root} if root in compared else ())
    arguments = aliases.scope.regions[0].blocks[0].args
    return all(arguments[i] in spared for i in aliases.group(root).arguments)
