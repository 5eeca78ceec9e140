"""Which buffers may share memory, and what is done to them.

Invariant: two values that may show the same allocation are in one `Group`, unless each of their
groups is `foreign` or out of sight: memory that others know of may be any other such memory. The
analysis ignores the order of ops, and takes one sweep with union-find.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import cast

from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.utils.disjoint_set import DisjointSet

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import required_alignment
from xdsl_bufferization.analysis.escape import IN_SIGHT, NO_ESCAPE, Escape, Escapes, escape_reasons
from xdsl_bufferization.analysis.flow import FlowGraph, edges_of_choice, edges_of_jump
from xdsl_bufferization.analysis.groups import BufferUse, Group
from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.scopes import SCOPES, has_body
from xdsl_bufferization.analysis.summaries import (
    Effects,
    Summary,
    summarize,
    summary_of_nothing,
    widened,
)
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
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
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.ir.tree import block_of

_MOST_ROUNDS = 5


class Aliases:
    """The groups and the flow of one function's buffers.

    Calls that `module` cannot summarize may do anything.
    """

    def __init__(self, scope: Operation, module: "ModuleAliases | None" = None) -> None:
        self.scope = scope
        self.order = ProgramOrder(scope)
        self.flow = FlowGraph()
        self.root = self.flow.root
        self.returns: list[Operation] = []
        self.uses: list[BufferUse] = []
        """In program order."""
        self.groups: list[Group] = []
        """In the order of their first definitions."""
        self._module = module
        self._shared: list[Sequence[SSAValue]] = []
        """Lists of values that may share memory, beside those that edges connect."""
        self._new: list[SSAValue] = []
        self._opaque: list[SSAValue] = []
        self._effects: list[tuple[SSAValue, Effects]] = []
        """What the accesses and escapes of the uses do not tell."""
        self._handed_on: set[tuple[Operation, int]] = set()
        self._group: dict[SSAValue, Group] = {}
        for op, model in zip(self.order.ops, self.order.models, strict=True):
            self._visit(op, model)
        self._form_groups()
        self._describe_groups()

    def group(self, value: SSAValue) -> Group:
        return self._group[self.root(value)]

    def reaching(self, is_wanted: Callable[[BufferUse], bool]) -> set[SSAValue]:
        """The roots that may get to such a use.

        A group has no direction: a temporary that meets a carried buffer in a `select` is in that
        buffer's group. Here a root is charged only with what happens to the values it may become.
        """
        return set(self.flow.upstream(use.value for use in self.uses if is_wanted(use)))

    @cached_property
    def reaching_returns(self) -> set[SSAValue]:
        """The roots that may be returned."""
        return self.reaching(lambda use: Escape.RETURNED in use.escapes)

    def escaping(self, tolerated: Escapes) -> set[SSAValue]:
        """The roots that may get to a use with any other reason to escape."""
        return self.reaching(lambda use: not use.escapes <= tolerated)

    def enters_recursion(self, op: Operation) -> bool:
        calls = self._module and self._module.calls
        return calls is not None and calls.callee.get(op) in calls.recursive

    def summary(self) -> Summary:
        return summarize(cast(func.FuncOp, self.scope), self.groups)

    # The sweep

    def _visit(self, op: Operation, model: Model | None) -> None:
        operands = operands_of(op)
        indices = [i for i, value in enumerate(operands) if type(value.type) in BUFFER_TYPES]
        defined: list[SSAValue] = [v for v in op.results if type(v.type) in BUFFER_TYPES]
        if op.regions or successors_of(op):
            defined = self._follow_control(op, model, defined)
        if type(op) is func.ReturnOp:
            self.returns.append(op)
            self._use(op, model, indices, [Access.NONE] * len(operands))
        elif not indices and not defined:
            return
        elif isinstance(model, CallModel) and self._module and (known := self._module.of_call(op)):
            self._call(op, model, indices, known)
        else:
            self._define(op, model, defined, [operands[i] for i in indices])
            accesses = [Access.ANY] * len(operands) if model is None else model.accesses(op)
            self._use(op, model, indices, accesses)

    def _follow_control(
        self, op: Operation, model: Model | None, results: list[SSAValue]
    ) -> list[SSAValue]:
        """Adds the edges of `op`. Returns its results and block arguments that none arrives at."""
        if type(op) not in SCOPES:
            blocks = [*successors_of(op), *(region.first_block for region in op.regions)]
            results += [a for block in blocks if block for a in block.args if is_buffer(a)]
        if not isinstance(model, ControlModel):
            return results
        for jump in model.jumps(op):
            self.flow.jumps.append(jump)
            self.flow.add_edges(edges := edges_of_jump(jump))
            self._handed_on.update((edge.op, edge.index) for edge in edges)
        return [value for value in results if value not in self.flow.arriving]

    def _define(
        self, op: Operation, model: Model | None, results: list[SSAValue], used: list[SSAValue]
    ) -> None:
        """Records where the buffers that `op` defines come from."""
        if not results:
            return
        if isinstance(model, ViewModel) and is_buffer(source := operands_of(op)[0]):
            # In unreachable code, a view may be used before it is defined.
            order = self.order
            if order.unreachable and order.defined_at(self.root(source)) >= order.end(op):
                self._shared.append([source, *results])
            else:
                for result in results:
                    self.flow.add_view(result, source)
        elif isinstance(model, AllocationModel | CloneModel):
            self._new += results
        elif isinstance(model, ChoiceModel):
            self.flow.add_edges(edges_of_choice(op, model))
        else:
            self._opaque += results
            if model is None or isinstance(model, CallModel):
                self._shared.append([*results, *used])
            elif not isinstance(model, GlobalModel):
                self._shared.append(results)

    def _use(
        self, op: Operation, model: Model | None, indices: list[int], accesses: Sequence[Access]
    ) -> None:
        operands = operands_of(op)
        for i in indices:
            is_handed_on = bool(self._handed_on) and (op, i) in self._handed_on
            access = Access.NONE if is_handed_on else accesses[i]
            reasons = NO_ESCAPE if is_handed_on else escape_reasons(op, model, access)
            self._add_use(op, i, access, reasons)
            if model is not None and (alignment := self._assumed_alignment(op, model, i)) > 1:
                self._effects.append((operands[i], Effects(alignment=alignment)))

    def _assumed_alignment(self, op: Operation, model: Model, index: int) -> int:
        if isinstance(model, CallModel) and self._module:
            return required_alignment(self._module.calls.callee.get(op), index)
        return model.assumed_alignment(op, index)

    def _add_use(self, op: Operation, index: int, access: Access, reasons: Escapes) -> None:
        value = operands_of(op)[index]
        self.uses.append(BufferUse(op, index, value, access, self.order.position[op], reasons))

    def _call(self, call: Operation, model: Model, indices: list[int], summary: Summary) -> None:
        operands = operands_of(call)
        for i in indices:
            effects = summary.parameters[i]
            self._add_use(call, i, effects.access, effects.escapes)
            asked = self._assumed_alignment(call, model, i)
            self._effects.append((operands[i], Effects(alignment=max(effects.alignment, asked))))
        first_of: dict[int, SSAValue] = {}
        for result, known in zip(call.results, summary.results, strict=True):
            if known is None:
                continue
            first = first_of.setdefault(known.group, result)
            sources = [operands[i] for i in known.arguments] if first is result else [first]
            self._shared.append([result, *sources])
            if known.arguments:
                self.flow.through_calls[result] = sources
            # Reads, writes and frees in the callee are over. Where it has put the buffer is not.
            access = known.effects.access & (Access.CAPTURE | Access.ADDRESS)
            self._effects.append((result, Effects(access, known.effects.escapes - IN_SIGHT)))
            if known.new:
                self._new.append(result)
            if known.opaque:
                self._opaque.append(result)

    # The groups

    def _arguments(self) -> list[BlockArgument]:
        entry = self.scope.regions[0].first_block if type(self.scope) in SCOPES else None
        return [value for value in entry.args if is_buffer(value)] if entry else []

    def _form_groups(self) -> None:
        order, root = self.order, self.root
        shared = [*self._shared, *((edge.receiver, edge.value) for edge in self.flow.edges)]
        joined = dict.fromkeys(root(value) for values in shared for value in values)
        sets = DisjointSet(list(joined))
        for first, *others in shared:
            for other in others:
                sets.union(root(first), root(other))
        values = [*self._arguments(), *self._new, *self._opaque, *joined]
        values += [a for block in order.unreachable for a in block.args if is_buffer(a)]
        values += [use.value for use in self.uses]
        by_leader: dict[SSAValue, Group] = {}
        for value in sorted(dict.fromkeys(map(root, values)), key=order.defined_at):
            leader = sets.find(value) if value in joined else value
            if (group := by_leader.get(leader)) is None:
                group = by_leader[leader] = Group()
                self.groups.append(group)
            group.roots.append(value)
            group.opaque |= not order.defined_at(value)
            self._group[value] = group

    def _describe_groups(self) -> None:
        group_of = self.group
        if self.order.tasks:
            self.uses = [self._with_task(use) for use in self.uses]
        for use in self.uses:
            group = group_of(use.value)
            group.uses.append(use)
            if use.access not in group.access:
                group.access |= use.access
            if use.escapes:
                group.escapes |= use.escapes
        for value, effects in self._effects:
            group = group_of(value)
            group.access |= effects.access
            group.escapes |= effects.escapes
            group.alignment = max(group.alignment, effects.alignment)
        for value in self._arguments():
            group = group_of(value)
            group.arguments.append(value.index)
            group.alignment = max(group.alignment, required_alignment(self.scope, value.index))
        for value in self._new:
            group_of(value).allocations.append(value)
        for value in self._opaque:
            group_of(value).opaque = True
        returned = [(i, v) for op in self.returns for i, v in enumerate(operands_of(op))]
        for group, i in dict.fromkeys((group_of(v), i) for i, v in returned if is_buffer(v)):
            group.results.append(i)

    def _with_task(self, use: BufferUse) -> BufferUse:
        """A lifetime can hold a task only while the buffer's value is in scope."""
        order, root = self.order, self.root(use.value)
        if not (end := order.task_end(use.op, order.defined_at(root))):
            return use
        self.group(root).in_task = True
        block = block_of(root)
        is_entry = block is self.scope.regions[0].first_block and type(self.scope) in SCOPES
        last = order.last if is_entry or block not in order.position else order.end_of(block)
        if end <= last:
            return use
        return use._replace(escapes=use.escapes | {Escape.OUTLIVED_BY_TASK})


class ModuleAliases:
    """The `Aliases` of each scope of a call graph, with calls summarized to a fixed point."""

    def __init__(self, calls: CallGraph, summaries: dict[Operation, Summary] | None = None) -> None:
        """`summaries` has those of the callees outside `calls`, and gets the new ones."""
        self.calls = calls
        self._summaries = {} if summaries is None else summaries
        self._aliases: dict[Operation, Aliases] = {}
        self._rounds = Counter[Operation]()
        called = [op for op in calls.functions if calls.calls_to[op] and has_body(op)]
        self._summaries.update({op: summary_of_nothing(op) for op in called})
        calls.solve(called, self._summarize)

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

    def _summarize(self, function: Operation) -> Sequence[Operation]:
        self.forget(function)
        summary = self.of(function).summary()
        self._rounds[function] += 1
        # A function that rotates its arguments would else take one round for each.
        if function in self.calls.recursive and self._rounds[function] > _MOST_ROUNDS:
            summary = widened(summary, cast(func.FuncOp, function))
        if summary == self._summaries[function]:
            return ()
        self._summaries[function] = summary
        return self.calls.callers_of(function)
