"""Which buffers may share memory, what is done to them, and where they escape.

Invariant: two values that may show the same allocation are in one `Group`, unless both groups are
`foreign` or `escaping`: memory that others know of may be any other such memory. The analysis
ignores the order of ops, and takes one sweep with union-find.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph, has_body
from xdsl_bufferization.analysis.order import SCOPES, ProgramOrder
from xdsl_bufferization.compat.raw_ir import operands_of, successors_of
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.control import CallModel, ControlModel, Jump
from xdsl_bufferization.interfaces.data import (
    Access,
    AllocationModel,
    ChoiceModel,
    CloneModel,
    GlobalModel,
    Model,
    ViewModel,
)
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, is_buffer


class BufferUse(NamedTuple):
    """Operand `index` of `op`. One that is only viewed, handed on or returned has `Access.NONE`."""

    op: Operation
    index: int  # pyright: ignore[reportIncompatibleMethodOverride]
    value: SSAValue
    access: Access
    position: int


@dataclass(eq=False, slots=True)
class Group:
    """Buffers that may share memory."""

    roots: list[SSAValue] = field(default_factory=list[SSAValue])
    """The values that are no views: allocations, arguments, results of regions, and so on."""
    uses: list[BufferUse] = field(default_factory=list[BufferUse])
    """In program order."""
    allocations: list[SSAValue] = field(default_factory=list[SSAValue])
    """The roots that are new memory: of allocations, clones, and calls that give a new buffer."""
    arguments: list[int] = field(default_factory=list[int])
    """The function's arguments in the group."""
    results: list[int] = field(default_factory=list[int])
    """The function's results that it may be returned as."""
    access: Access = Access.NONE
    """All that is done to it, in callees too. `REPLACE` means nothing here."""
    opaque: bool = False
    """It may be a global, or come from a load, an unknown op or an unknown function."""
    carried: bool = False
    """It is handed backwards to a next iteration of some loop."""
    start: int = 0
    """The position of its first definition."""
    end: int = 0
    """The last position at which it is needed, loops counted. Frees and returns are uses."""

    @property
    def foreign(self) -> bool:
        """Whether it may be memory that this function did not make."""
        return self.opaque or bool(self.arguments)

    @property
    def escaping(self) -> bool:
        """Whether it may be reached other than through its values."""
        return bool(self.access & (Access.CAPTURE | Access.ADDRESS))


class ResultSummary(NamedTuple):
    group: int
    """Results with the same number may share memory."""
    arguments: tuple[int, ...]
    """The arguments that it may share memory with."""
    new: bool
    """It may be memory that the call allocated."""
    opaque: bool
    access: Access
    """What the callee did to it, such as capturing it."""


class Summary(NamedTuple):
    """What a call does to its buffer arguments, and where its buffer results come from."""

    accesses: tuple[Access, ...]
    results: tuple[ResultSummary | None, ...]


class Aliases:
    """The groups of one function's buffers. Calls that `module` cannot summarize do anything."""

    def __init__(self, scope: Operation, module: "ModuleAliases | None" = None) -> None:
        self.scope = scope
        self.order = ProgramOrder(scope)
        self.incoming: dict[SSAValue, list[SSAValue]] = {}
        """For a block argument, a result of regions or a choice: the values that it may be."""
        self.jumps: list[Jump] = []
        self.returns: list[Operation] = []
        self._module = module
        self._source: dict[SSAValue, SSAValue] = {}
        self._leader: dict[SSAValue, SSAValue] = {}
        self._uses: list[BufferUse] = []
        self._new: list[SSAValue] = []
        self._opaque: list[SSAValue] = []
        self._carried: list[SSAValue] = []
        self._inherited: list[tuple[SSAValue, Access]] = []
        self._handed_on: dict[Operation, set[int]] = {}
        for op, model in zip(self.order.ops, self.order.models, strict=True):
            self._visit(op, model)
        self._group: dict[SSAValue, Group] = {}
        self.groups: list[Group] = []
        """In the order of their first definitions."""
        self._collect()

    def root(self, value: SSAValue) -> SSAValue:
        """The value that `value` is a view of, through any number of views, or else itself."""
        return self._source.get(value, value)

    def group(self, value: SSAValue) -> Group:
        return self._group[self._source.get(value, value)]

    def _find(self, value: SSAValue) -> SSAValue:
        leaders = self._leader
        value = self._source.get(value, value)
        while (leader := leaders.setdefault(value, value)) is not value:
            leaders[value] = leaders[leader]
            value = leaders[leader]
        return value

    def _unite(self, values: Sequence[SSAValue]) -> None:
        leader = self._find(values[0])
        for value in values[1:]:
            self._leader[self._find(value)] = leader

    def _visit(self, op: Operation, model: Model | None) -> None:
        operands = operands_of(op)
        indices = [i for i, value in enumerate(operands) if type(value.type) in BUFFER_TYPES]
        results = [value for value in op.results if type(value.type) in BUFFER_TYPES]
        if op.regions or successors_of(op):
            if isinstance(model, ControlModel):
                self._follow(model.jumps(op))
            if type(op) not in SCOPES:
                blocks = [*successors_of(op), *(r.first_block for r in op.regions)]
                results += [a for block in blocks if block for a in block.args if is_buffer(a)]
            known = isinstance(model, ControlModel)
            results = [value for value in results if not (known and value in self.incoming)]
        if not indices and not results:
            if type(op) is func.ReturnOp:
                self.returns.append(op)
            return
        accesses = self._define(op, model, results, [operands[i] for i in indices])
        handed_on, position = self._handed_on.get(op, ()), self.order.position[op]
        for i in indices:
            access = Access.NONE if i in handed_on else accesses[i]
            self._uses.append(BufferUse(op, i, operands[i], access, position))

    def _define(
        self, op: Operation, model: Model | None, results: Sequence[SSAValue], used: list[SSAValue]
    ) -> Sequence[Access]:
        """Records where the buffers that `op` defines come from, and returns its accesses."""
        operands = operands_of(op)
        if type(op) is func.ReturnOp:
            self.returns.append(op)
            return [Access.NONE] * len(operands)
        if isinstance(model, CallModel) and self._module and (summary := self._module.of_call(op)):
            self._apply(summary, op)
            return summary.accesses
        if not results:
            pass
        elif isinstance(model, ViewModel) and is_buffer(operands[0]):
            source = self.root(operands[0])
            for result in results:
                # In unreachable code, a view may be used before it is defined.
                if self.order.unreachable and self.order.defined_at(source) >= self.order.end(op):
                    self._unite([source, result])
                else:
                    self._source[result] = source
        elif isinstance(model, AllocationModel | CloneModel):
            self._new += results
        elif isinstance(model, ChoiceModel):
            self.incoming[results[0]] = [operands[i] for i in model.choices(op)]
            self._unite([results[0], *self.incoming[results[0]]])
        else:
            self._opaque += results
            if model is None or isinstance(model, CallModel):
                self._unite([*results, *used])
            elif not isinstance(model, GlobalModel):
                self._unite(results)
        return [Access.ANY] * len(operands) if model is None else model.accesses(op)

    def _follow(self, jumps: Sequence[Jump]) -> None:
        self.jumps += jumps
        position = self.order.position
        for jump in jumps:
            backwards = jump.target is not None and position[jump.target] < position[jump.op]
            for i, (value, receiver) in enumerate(zip(jump.values, jump.receivers, strict=True)):
                if is_buffer(receiver):
                    self._handed_on.setdefault(jump.op, set()).add(jump.first + i)
                    self.incoming.setdefault(receiver, []).append(value)
                    if backwards:
                        self._carried.append(value)

    def _apply(self, summary: Summary, call: Operation) -> None:
        operands = operands_of(call)
        first_of: dict[int, SSAValue] = {}
        for result, known in zip(call.results, summary.results, strict=True):
            if known is None:
                continue
            first = first_of.setdefault(known.group, result)
            shared = [operands[i] for i in known.arguments] if first is result else [first]
            self._unite([result, *shared])
            self._inherited.append((result, known.access & (Access.CAPTURE | Access.ADDRESS)))
            if known.new:
                self._new.append(result)
            if known.opaque:
                self._opaque.append(result)

    def _collect(self) -> None:
        for receiver, values in self.incoming.items():
            self._unite([receiver, *values])
        order, entry = self.order, self.scope.regions[0].first_block
        arguments = [value for value in entry.args if is_buffer(value)] if entry else []
        others = [a for block in order.unreachable for a in block.args if is_buffer(a)]
        values = [*arguments, *self._new, *self._opaque, *self._leader, *others]
        values += [use.value for use in self._uses]
        by_leader: dict[SSAValue, Group] = {}
        for root in sorted(dict.fromkeys(map(self.root, values)), key=order.defined_at):
            if (group := by_leader.get(leader := self._find(root))) is None:
                start = order.defined_at(root)
                group = by_leader[leader] = Group(start=start, end=start)
                self.groups.append(group)
            group.roots.append(root)
            self._group[root] = group
        group_of = self.group
        for use in self._uses:
            group = group_of(use.value)
            group.uses.append(use)
            if use.access not in group.access:
                group.access |= use.access
            until = max(order.needed_until(use.op, group.start), order.end(use.op))
            group.end = max(group.end, until)
        for value in arguments:
            group_of(value).arguments.append(value.index)
        for value in self._new:
            group_of(value).allocations.append(value)
        for value in self._opaque:
            group_of(value).opaque = True
        for value in self._carried:
            group_of(value).carried = True
        for value, access in self._inherited:
            group_of(value).access |= access
        returned = [(i, v) for op in self.returns for i, v in enumerate(operands_of(op))]
        for group, i in dict.fromkeys((group_of(v), i) for i, v in returned if is_buffer(v)):
            group.results.append(i)

    def summary(self) -> Summary:
        signature = cast(func.FuncOp, self.scope).function_type
        accesses = [Access.NONE] * len(signature.inputs)
        reaching: list[list[Group]] = [[] for _ in signature.outputs]
        for group in self.groups:
            for i in group.arguments:
                accesses[i] = group.access & ~Access.REPLACE
            for i in group.results:
                reaching[i].append(group)
        # Results that share a group, directly or through others, get one summary.
        results: list[ResultSummary | None] = [None] * len(reaching)
        for first, type_ in enumerate(signature.outputs):
            if results[first] is not None or type(type_) not in BUFFER_TYPES:
                continue
            members, groups = [first], dict[Group, None]()
            for i in members:
                for group in reaching[i]:
                    if group not in groups:
                        groups[group] = None
                        members += group.results
            access = Access.NONE
            for group in groups:
                access |= group.access & ~Access.REPLACE
            shared = ResultSummary(
                first,
                tuple(sorted(i for group in groups for i in group.arguments)),
                any(group.allocations for group in groups),
                any(group.opaque for group in groups),
                access,
            )
            for i in members:
                results[i] = shared
        return Summary(tuple(accesses), tuple(results))


class ModuleAliases:
    """The `Aliases` of each function under `root`, with calls summarized to a fixed point."""

    def __init__(self, root: Operation, calls: CallGraph | None = None) -> None:
        self.calls = calls or CallGraph(root)
        self._summaries: dict[Operation, Summary] = {}
        self._aliases: dict[Operation, Aliases] = {}
        for component in self.calls.components:
            called = [op for op in component if self.calls.calls_to[op] and has_body(op)]
            self._summarize(cast(list[func.FuncOp], called))

    def of(self, scope: Operation) -> Aliases:
        if scope not in self._aliases:
            self._aliases[scope] = Aliases(scope, self)
        return self._aliases[scope]

    def forget(self, scope: Operation) -> None:
        """Call it after changing the body of `scope` in a way that keeps its summary true."""
        self._aliases.pop(scope, None)

    def of_call(self, call: Operation) -> Summary | None:
        callee = self.calls.callee.get(call)
        return None if callee is None else self._summaries.get(callee)

    def _summarize(self, functions: list[func.FuncOp]) -> None:
        """Starts from "does nothing". Summaries only grow, so the loop ends."""
        for function in functions:
            signature = function.function_type
            results = [
                ResultSummary(i, (), False, False, Access.NONE) if type(t) in BUFFER_TYPES else None
                for i, t in enumerate(signature.outputs)
            ]
            nothing = (Access.NONE,) * len(signature.inputs)
            self._summaries[function] = Summary(nothing, tuple(results))
        members, pending = set(functions), functions
        while pending:
            stale: dict[func.FuncOp, None] = {}
            for function in pending:
                stale.pop(function, None)
                self.forget(function)
                if (summary := self.of(function).summary()) != self._summaries[function]:
                    self._summaries[function] = summary
                    for call in self.calls.calls_to[function]:
                        if (caller := self.calls.caller[call]) in members:
                            stale[cast(func.FuncOp, caller)] = None
            pending = list(stale)
