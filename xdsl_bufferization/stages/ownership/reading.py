"""Builds the graph of one function, in one sweep over the blocks that can run."""

from collections.abc import Callable, Sequence
from itertools import count

from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufferization.analysis.calling_convention.ownership import CallOwnership
from xdsl_bufferization.analysis.flow import edges_of_jump
from xdsl_bufferization.analysis.scopes import MODULES, SCOPES, has_body
from xdsl_bufferization.analysis.tasks import Completions, may_outlast_its_op
from xdsl_bufferization.dialects import func, scf
from xdsl_bufferization.interfaces.control import Jump, LoopModel
from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.interfaces.ownership import OwnershipModel
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, is_buffer
from xdsl_bufferization.ir.control_flow import Dominators
from xdsl_bufferization.ir.raw import operands_of, ops_of, successors_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.ownership.graph import Loss, OwnershipGraph, WhyLost
from xdsl_bufferization.stages.ownership.nodes import (
    BlockBody,
    ControlEdge,
    OpStep,
    OwnershipRoot,
    Release,
    RootFlow,
    RootKind,
    TaskEnd,
)
from xdsl_bufferization.stages.ownership.reading_ops import OpReader
from xdsl_bufferization.stages.ownership.task_results import (
    TASK_OPS,
    awaited_buffers,
    is_followed,
    jumps_of,
    will_be_buffer,
)


def read_function(
    function: Operation, convention_of: Callable[[Operation], CallOwnership]
) -> OwnershipGraph:
    graph = OwnershipGraph(function)
    graph.blocks = _BodyReader(graph, convention_of).read_region(function.regions[0], ())
    for edge in graph.returns:
        for i, value in enumerate(operands_of(edge.op)):
            if is_buffer(value):
                if i not in graph.results:
                    graph.results[i] = graph.add_root(value, RootKind.MERGE, graph.blocks[0])
                flow = RootFlow(graph.root(value), value, (graph.results[i],), 0, edge, i)
                graph.flows.append(flow)
    return graph


def is_other_function(op: Operation) -> bool:
    """Whether it is a symbol with a body, such as an `llvm.func`. Its terminators are unknown."""
    if len(op.regions) != 1 or type(op) in SCOPES or type(op.parent_op()) not in MODULES:
        return False
    return op.get_attr_or_prop("sym_name") is not None and has_body(op)


class _BodyReader:
    def __init__(
        self, graph: OwnershipGraph, convention_of: Callable[[Operation], CallOwnership]
    ) -> None:
        self._graph, self._ops = graph, OpReader(graph, convention_of)
        self._completions, self._positions = Completions(), count()
        self._receivers: set[SSAValue] = set()
        """The block arguments and results that jumps give a value."""
        self._exits: dict[Operation, ControlEdge] = {}
        """The terminators that a model describes."""
        self._unknown_exits: dict[Operation, list[tuple[Operation, SSAValue]]] = {}
        """For an op, the buffers that other terminators in its regions get."""
        self._around: list[OpStep] = []
        self._awaited: dict[Operation, list[OwnershipRoot]] = {}
        """For an op that completes tasks, the list of uses that its step will have."""

    def read_region(self, region: Region, lenders: Sequence[SSAValue]) -> list[BlockBody]:
        """Arguments of the entry block that get no value from a jump borrow from `lenders`."""
        graph = self._graph
        if (entry := region.first_block) is None:
            return []
        dominators = None if entry is region.last_block else Dominators(region)
        blocks = dominators.blocks if dominators else [entry]
        self._receivers.update(value for block in blocks[1:] for value in block.args)
        bodies = graph.regions[region] = [BlockBody(block) for block in blocks]
        for body in bodies:
            graph.bodies[body.block] = body
            if dominators and body.block is not entry:
                body.dominator = graph.bodies[dominators.parent[body.block]]
            self._read_block(body, lenders)
        for body in bodies:
            if (last := body.block.last_op) is not None and successors_of(last):
                self._read_branch(last, body)
        return bodies

    def _new_step(self, op: Operation) -> OpStep:
        step = OpStep(op, len(self._graph.roots), next(self._positions))
        if op in self._awaited:
            step.uses = self._awaited[op]
        return step

    def _read_block(self, body: BlockBody, lenders: Sequence[SSAValue]) -> None:
        graph = self._graph
        body.first = len(graph.roots)
        for value in filter(is_buffer, body.block.args):
            if value not in graph.root_of or value in self._receivers:
                body.arguments.append(self._define_argument(value, body, lenders))
        is_module = type(body.block.parent_op()) in MODULES
        for op in ops_of(body.block):
            used = [value for value in operands_of(op) if type(value.type) in BUFFER_TYPES]
            is_last = op.next_op is None and not is_module
            if is_last and (op in self._exits or op.has_trait(IsTerminator)):
                self._read_terminator(op, body, used)
            elif is_module and is_other_function(op):
                self._read_other_function(op, body)
            elif type(op) not in SCOPES:
                self._read_op(op, body, used)
        body.end = len(graph.roots)
        if (last := body.block.last_op) and not body.edges and not successors_of(last):
            body.edges.append((ControlEdge(last, after=True), None))

    def _define_argument(
        self, value: SSAValue, body: BlockBody, lenders: Sequence[SSAValue]
    ) -> OwnershipRoot:
        if value in self._receivers:
            return self._ops.define(value, RootKind.MERGE, body)
        has_say = self._around and isinstance(model_of(self._around[-1].op), OwnershipModel)
        root = self._ops.define(value, RootKind.MAYBE_NEW if has_say else RootKind.BORROWED, body)
        for lender in lenders:
            self._graph.lend(lender, root)
        return root

    def _read_op(self, op: Operation, body: BlockBody, used: Sequence[SSAValue]) -> None:
        results = [value for value in op.results if type(value.type) in BUFFER_TYPES]
        if not (used or results or op.regions or op in self._awaited):
            return
        model, step = model_of(op), self._new_step(op)
        body.steps.append(step)
        if type(op) in TASK_OPS:
            for buffer, task_result in awaited_buffers(op):
                if task_result in self._graph.root_of:
                    step.uses.append(self._graph.root(task_result))
                    self._ops.add_view(buffer, task_result)
            results = [value for value in results if value not in self._graph.root_of]
        if op.regions:
            self._read_regions(step, model, body, used)
        else:
            self._ops.read(step, model, body, used, results)
        if may_outlast_its_op(op, model):
            step.completion = self._task_end(step)

    def _read_other_function(self, op: Operation, body: BlockBody) -> None:
        """It may run at any time, so a buffer of the module that it uses lives on as a global."""
        graph, step = self._graph, self._new_step(op)
        operands = dict.fromkeys(value for inner in op.walk() for value in operands_of(inner))
        shared = [value for value in operands if is_buffer(value) and block_of(value) is body.block]
        if shared:
            step.uses += map(graph.root, shared)
            step.releases = [Release(root, frees=False) for root in step.uses]
            graph.releasing[step] = None
            body.steps.append(step)

    def _task_end(self, task: OpStep) -> TaskEnd | None:
        graph, end = self._graph, self._completions.of(task.op)
        if end is task.op:
            return None
        if end is None:
            return TaskEnd(0, None)
        for step in reversed([*self._around, task]):
            if step.op is end:
                return TaskEnd(step.first, step.uses)
            if step.op.parent is end.parent:
                if end.next_op is None:
                    return TaskEnd(step.first, graph.bodies[block_of(end)].held)
                return TaskEnd(step.first, self._awaited.setdefault(end, []))
        entry = next(iter(graph.bodies.values()))
        return TaskEnd(entry.end or [*self._around, task][0].first, entry.held_onward)

    # Terminators

    def _read_terminator(self, op: Operation, body: BlockBody, used: Sequence[SSAValue]) -> None:
        graph = self._graph
        if op.regions:
            body.steps.append(step := self._new_step(op))
            step.is_last = True
            self._read_regions(step, None, body, ())
        if successors_of(op):
            return
        if type(op) is func.ReturnOp:
            graph.returns.append(edge := ControlEdge(op))
            graph.edges.append(edge)
        elif (edge := self._exits.get(op)) is None:
            edge = ControlEdge(op)
            if used:
                self._read_unknown_exit(op, body, used)
        body.edges.append((edge, None))

    def _read_unknown_exit(self, op: Operation, body: BlockBody, used: Sequence[SSAValue]) -> None:
        graph = self._graph
        body.held += map(graph.root, used)
        if self._around:
            exits = self._unknown_exits.setdefault(self._around[-1].op, [])
            exits += [(op, value) for value in used]
        else:
            # It is the return of another dialect's function, so the caller gets them.
            body.steps.append(step := self._new_step(op))
            step.releases = [Release(graph.root(value), frees=False) for value in used]
            graph.releasing[step] = None

    def _read_branch(self, op: Operation, body: BlockBody) -> None:
        graph, jumps = self._graph, jumps_of(op)
        for i, block in enumerate(successors_of(op)):
            edge, target = ControlEdge(op, successor=i), graph.bodies[block]
            graph.edges.append(edge)
            body.edges.append((edge, target))
            target.predecessors.append(body)
            if jumps:
                self._follow(edge, jumps[i : i + 1], (target.dominator or target).end)
                continue
            # We could not add a flag to its operands, so no owner may arrive there.
            for root in target.arguments:
                root.foreign = True
                graph.losses.append(Loss(op, root, WhyLost.TERMINATOR))
        for root in map(graph.root, _not_forwarded(op, jumps)):
            body.held.append(root)
            if not jumps and any(target and target.arguments for _, target in body.edges):
                receivers = [r for _, target in body.edges if target for r in target.arguments]
                graph.losses.append(Loss(op, root, WhyLost.TERMINATOR, 0, receivers))

    def _follow(self, edge: ControlEdge, jumps: Sequence[Jump], limit: int) -> None:
        """Adds the flows of jumps that all forward the same operands."""
        graph, edge.is_jump = self._graph, True
        graph.jumps.setdefault(edge.op, []).extend((jump, limit) for jump in jumps)
        forwarded = [(one.index - jumps[0].first, one.value) for one in edges_of_jump(jumps[0])]
        if type(edge.op) in TASK_OPS:
            forwarded = [(i, value) for i, value in enumerate(jumps[0].values) if is_buffer(value)]
        for i, value in forwarded:
            targets = [graph.root_of[jump.receivers[i]] for jump in jumps]
            graph.flows.append(RootFlow(graph.root(value), value, targets, limit, edge, i))

    # Ops with regions

    def _read_regions(
        self, step: OpStep, model: Model | None, body: BlockBody, used: Sequence[SSAValue]
    ) -> None:
        graph, op = self._graph, step.op
        jumps = () if step.is_last else jumps_of(op)
        ways = _by_origin(jumps)
        for origin, group in ways.items():
            self._receivers.update(value for jump in group for value in jump.receivers)
            if origin is not op:
                self._exits[origin] = ControlEdge(origin)
        if ways:
            used = _not_forwarded(op, ways.get(op, ()))
            step.uses += map(graph.root, used)
        elif used:
            self._ops.read_uses(step, model)
        self._around.append(step)
        step.regions = [self.read_region(region, used) for region in op.regions]
        self._around.pop()
        inner = (inner for bodies in step.regions for inner in bodies)
        if not ways and not any(one.steps or one.arguments or one.held for one in inner):
            step.regions = ()
        self._define_results(step, model, body)
        for origin, group in ways.items():
            if origin is op:
                step.edge = edge = ControlEdge(op)
            elif origin.parent in graph.bodies:
                edge = self._exits[origin]
                if others := _not_forwarded(origin, group):
                    self._around.append(step)
                    self._read_unknown_exit(origin, graph.bodies[block_of(origin)], others)
                    self._around.pop()
            else:
                continue
            graph.edges.append(edge)
            self._follow(edge, group, step.first)
        self._lend_to_results(step)
        step.exclusive = op in ways and _runs_one_region_once(op, model, jumps)

    def _define_results(self, step: OpStep, model: Model | None, body: BlockBody) -> None:
        for value in step.op.results:
            if value in self._receivers and (is_buffer(value) or will_be_buffer(value)):
                step.results.append(root := self._ops.define(value, RootKind.MERGE, body))
                if not is_buffer(value) and not is_followed(value):
                    self._graph.losses.append(Loss(step.op, root, WhyLost.TASK_RESULT))
            elif is_buffer(value):
                step.results.append(self._ops.define_result(step, value, model, body))

    def _lend_to_results(self, step: OpStep) -> None:
        """What an unknown terminator gets may become any result. Only outer roots live so long."""
        graph, receivers = self._graph, [r for r in step.results if r.kind is not RootKind.MERGE]
        for end, value in self._unknown_exits.pop(step.op, ()):
            for receiver in receivers:
                graph.lend(value, receiver, step.first)
            loss = Loss(end, graph.root(value), WhyLost.TERMINATOR, step.first, receivers)
            graph.losses.append(loss)


def _runs_one_region_once(op: Operation, model: Model | None, jumps: Sequence[Jump]) -> bool:
    if isinstance(model, LoopModel) or may_outlast_its_op(op, model):
        return False
    # A model says "at most one region". Only an op with results is bound to run one.
    if not op.results and type(op) is not scf.IfOp:
        return False
    only_enters = all(j.target is not None and not j.receivers for j in jumps if j.op is op)
    return only_enters and all(jump.target is None for jump in jumps if jump.op is not op)


def _by_origin(jumps: Sequence[Jump]) -> dict[Operation, list[Jump]]:
    """Nothing if the jumps from one op forward different operands: no flag can go with those."""
    ways: dict[Operation, list[Jump]] = {}
    for jump in jumps:
        ways.setdefault(jump.op, []).append(jump)
    for first, *others in ways.values():
        if any(jump.values != first.values for jump in others):
            return {}
    return ways


def _not_forwarded(op: Operation, jumps: Sequence[Jump]) -> list[SSAValue]:
    forwarded = {jump.first + i for jump in jumps for i in range(len(jump.receivers))}
    return [v for i, v in enumerate(operands_of(op)) if i not in forwarded and is_buffer(v)]
