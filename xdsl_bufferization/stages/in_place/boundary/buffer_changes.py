"""Where the buffer of a `to_tensor` may be written or freed.

Without `restrict`, memory that others know of may be any other such memory, and any call may change
it. With `restrict` we still count each store that we can see, but trust three things:

    func.func @f(%a: memref<8xf32>, %b: memref<8xf32>, %c: memref<8xf32>) {
      %t = bufferization.to_tensor %a restrict
      %u = bufferization.to_tensor %b restrict    // 1. %b is not %a
      "unknown.op"(%c)                            // 2. it does not change %a, as it does not get it
      memref.store %x, %c[%i]                     // 3. a caller outside the module keeps %c apart
"""

from bisect import bisect_left
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import IN_SIGHT, Escape
from xdsl_bufferization.analysis.groups import BufferUse, Group
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.interfaces import Access, MaterializeModel, ToTensorModel
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.in_place.program import TensorProgram

CHANGES = Access.WRITE | Access.FREE

_KEPT_TO_ITSELF = IN_SIGHT | {Escape.AS_TENSOR}
_MOST_NAMES = 64
"""A buffer with more names than this is taken to be any buffer of its group."""

_Positions = list[int]


def is_shared(group: Group) -> bool:
    """Whether code that is not given one of its buffers may reach the memory."""
    return group.foreign or not group.escapes <= _KEPT_TO_ITSELF


def promises_restrict(op: Operation) -> bool:
    model = model_of(op)
    return isinstance(model, ToTensorModel | MaterializeModel) and model.is_restrict(op)


def has_position_in(positions: _Positions, start: int, end: int) -> bool:
    first = bisect_left(positions, start)
    return first < len(positions) and positions[first] <= end


class BufferChanges:
    def __init__(
        self, program: TensorProgram, aliases: Aliases, no_ops: Container[Operation]
    ) -> None:
        self._program, self._aliases, self._no_ops = program, aliases, no_ops
        self._position = program.order.position
        self._by_known_ops: dict[Group, _Positions] = {}
        self._by_unknown_ops: dict[Group, _Positions] = {}

    def may_change(self, to_tensor: Operation, start: int, end: int) -> bool:
        """Whether the buffer may change at a position from `start` to `end`."""
        return any(has_position_in(one, start, end) for one in self._changes(to_tensor))

    def is_trusted(self, to_tensor: Operation) -> bool:
        """Whether only the ops that get the buffer change it, as in promise 3."""
        group = self._aliases.group(operands_of(to_tensor)[0])
        is_argument = bool(group.arguments) and not group.opaque and not self._program.is_called
        return promises_restrict(to_tensor) and is_argument and Escape.STORED not in group.escapes

    def _changes(self, to_tensor: Operation) -> Iterator[_Positions]:
        buffer = operands_of(to_tensor)[0]
        group = self._aliases.group(buffer)
        if group not in self._by_known_ops:
            self._by_known_ops[group] = self._positions(filter(_is_known, group.uses))
            self._by_unknown_ops[group] = self._positions(u for u in group.uses if not _is_known(u))
        yield self._by_known_ops[group]
        if not promises_restrict(to_tensor):
            yield self._of_shared_memory if is_shared(group) else self._by_unknown_ops[group]
            return
        if self._by_unknown_ops[group]:
            names = self._names_of(buffer)
            if len(names) > _MOST_NAMES:
                yield self._by_unknown_ops[group]
            else:
                yield from (self._unknown_uses.get(name, []) for name in names)
        if is_shared(group) and not self.is_trusted(to_tensor):
            yield self._visible_changes_of_shared_memory

    def _positions(self, uses: Iterable[BufferUse]) -> _Positions:
        positions: _Positions = []
        for use in uses:
            model = model_of(use.op)
            is_done = use.op in self._position and use.op not in self._no_ops
            if use.access & CHANGES and is_done and not isinstance(model, ToTensorModel):
                # A materialization has read its source by the time that it writes.
                delay = 1 if isinstance(model, MaterializeModel) else 0
                positions.append(self._position[use.op] + delay)
        return sorted(positions)

    @cached_property
    def _shared_groups(self) -> list[Group]:
        return list(filter(is_shared, self._aliases.groups))

    @cached_property
    def _calls(self) -> list[Operation]:
        order = self._program.order
        pairs = zip(order.ops, order.models, strict=True)
        return [op for op, model in pairs if isinstance(model, CallModel)]

    @cached_property
    def _of_shared_memory(self) -> _Positions:
        groups = self._shared_groups
        positions = self._positions(use for group in groups for use in group.uses)
        # A callee can find such memory without being given it.
        has_escaped = any(not group.escapes <= _KEPT_TO_ITSELF for group in groups)
        if has_escaped or self._program.calls.symbols.variables:
            positions += [self._position[call] for call in self._calls]
        return sorted(positions)

    @cached_property
    def _visible_changes_of_shared_memory(self) -> _Positions:
        groups, calls = self._shared_groups, self._program.calls
        others = [g for g in groups if not any(promises_restrict(use.op) for use in g.uses)]
        positions = self._positions(use for g in others for use in g.uses if _is_known(use))
        if calls.symbols.variables or any(Escape.STORED in group.escapes for group in groups):
            callees = ((call, calls.callee.get(call)) for call in self._calls)
            positions += [self._position[call] for call, to in callees if not to or has_body(to)]
        return sorted(positions)

    # Which unknown ops get the buffer

    def _names_of(self, buffer: SSAValue) -> list[SSAValue]:
        """The roots that may become `buffer`, and what is made from those, until it is too many."""
        flow = self._aliases.flow
        names, seen = [flow.root(buffer)], {flow.root(buffer)}
        for neighbours in (flow.sources, self._made_from):
            for name in names:
                for other in map(flow.root, islice(neighbours(name), _MOST_NAMES + 1)):
                    if other not in seen:
                        seen.add(other)
                        names.append(other)
                if len(names) > _MOST_NAMES:
                    break
        return names

    def _made_from(self, root: SSAValue) -> Iterator[SSAValue]:
        receivers = (edge.receiver for edge in self._aliases.flow.leaving.get(root, ()))
        return chain(receivers, self._defined_by_users.get(root, ()))

    @cached_property
    def _defined_by_users(self) -> dict[SSAValue, list[SSAValue]]:
        """The buffers that are defined by the calls and unknown ops that get each root."""
        found: dict[SSAValue, list[SSAValue]] = {}
        for use in self._aliases.uses:
            op, defined = use.op, found.setdefault(self._aliases.root(use.value), [])
            if len(defined) <= _MOST_NAMES and isinstance(model_of(op), CallModel | None):
                blocks = [*op.successors, *(block for r in op.regions for block in r.blocks)]
                values = chain(op.results, *(block.args for block in blocks))
                defined += islice(filter(is_buffer, values), _MOST_NAMES + 1)
        return found

    @cached_property
    def _unknown_uses(self) -> dict[SSAValue, _Positions]:
        uses: dict[SSAValue, list[BufferUse]] = {}
        for use in self._aliases.uses:
            if not _is_known(use):
                uses.setdefault(self._aliases.root(use.value), []).append(use)
        return {root: self._positions(some) for root, some in uses.items()}


def _is_known(use: BufferUse) -> bool:
    return Escape.UNKNOWN_CODE not in use.escapes
