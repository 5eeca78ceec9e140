"""Builds the graph of one function, in one sweep over the blocks that can run."""

from collections.abc import Callable, Container, Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufferization.analysis.control_flow import Dominators
from xdsl_bufferization.analysis.order import SCOPES
from xdsl_bufferization.analysis.ownership.graph import (
    Body,
    Convention,
    Edge,
    Flow,
    Kind,
    Result,
    Root,
    Step,
    spread,
)
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of, successors_of
from xdsl_bufferization.dialects import bufferization, func, memref, scf
from xdsl_bufferization.interfaces.control import CallModel, ControlModel, Jump, LoopModel
from xdsl_bufferization.interfaces.data import (
    Access,
    AllocationModel,
    ChoiceModel,
    CloneModel,
    FreeModel,
    Model,
    ViewModel,
)
from xdsl_bufferization.interfaces.ownership import OwnershipModel
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, is_buffer, is_tensor

_PLAIN = frozenset(
    id(access)
    for access in (Access.NONE, Access.READ, Access.WRITE, Access.UPDATE, Access.OVERWRITE)
)
_LOADS = frozenset(("memref.load", "affine.load"))
_STORES = frozenset(("memref.store", "affine.store"))
_ELEMENTWISE = _LOADS | _STORES | {"memref.dim"}
_NO_LIMIT = 1 << 62
ALL_OPERANDS = range(_NO_LIMIT)


def holds_buffers(value: SSAValue) -> bool:
    return type(cast(MemRefType, value.type).element_type) in BUFFER_TYPES


class Scan:
    """The graph of `function`, and the uses that `groups` must look into."""

    def __init__(
        self, function: Operation, convention_of: Callable[[Operation], Convention]
    ) -> None:
        self.function = function
        self.roots: list[Root] = []
        self.flows: list[Flow] = []
        self.edges: list[Edge] = []
        self.returns: list[Edge] = []
        self.results: dict[int, Root] = {}
        """A root for each buffer result of the function. Its value means nothing."""
        self.call_results: dict[Root, Result] = {}
        self.releases: list[Step] = []
        """The steps that free, consume or take a root."""
        self.stores: list[tuple[Operation, SSAValue, Root]] = []
        self.loads: list[tuple[Root, Root]] = []
        self.opened: list[tuple[Operation, Root]] = []
        """Buffers of buffers whose contents others may read."""
        self.escapes: list[tuple[Operation, Root]] = []
        self.observed: list[tuple[Operation, Root]] = []
        """Roots whose memory may be used through something that is no buffer."""
        self.stale: list[Root] = []
        """Results of callees that are about to return differently. No old flag of theirs holds."""
        self.shifted: set[SSAValue] = set()
        self.bodies: dict[Block, Body] = {}
        self.dominators: dict[Region, Dominators] = {}
        self._convention_of = convention_of
        self._root: dict[SSAValue, Root] = {}
        self._exits: dict[Operation, Edge] = {}
        self._receivers: set[SSAValue] = set()
        self.blocks = self._scan_region(function.regions[0], ())
        for edge in self.returns:
            for i, value in enumerate(operands_of(edge.op)):
                if is_buffer(value):
                    if i not in self.results:
                        self.results[i] = self.add_root(value, Kind.MERGE, self.blocks[0])
                    self.connect(value, (self.results[i],), 0, edge, i)

    def root(self, value: SSAValue) -> Root:
        if (root := self._root.get(value)) is None:
            # It comes from outside the function, or from later in a graph region.
            root = self._define(value, Kind.BORROWED, next(iter(self.bodies.values())))
        return root.resolved

    def add_root(self, value: SSAValue, kind: Kind, body: Body) -> Root:
        foreign = kind is Kind.BORROWED or kind is Kind.MAYBE_NEW
        self.roots.append(root := Root(value, len(self.roots), kind, body, foreign))
        return root

    def connect(
        self,
        value: SSAValue,
        targets: Sequence[Root],
        limit: int = _NO_LIMIT,
        edge: Edge | None = None,
        index: int = 0,
    ) -> None:
        self.flows.append(Flow(self.root(value), value, targets, limit, edge, index))

    def arguments_behind(self, roots: Sequence[Root]) -> list[int]:
        """The function's arguments that may flow into `roots`."""
        reached = spread(roots, lambda root: [flow.source for flow in root.sources])
        values, entry = [root.value for root in reached], self.blocks[0].block
        return sorted(v.index for v in values if isinstance(v, BlockArgument) and v.block is entry)

    def _define(self, value: SSAValue, kind: Kind, body: Body) -> Root:
        self._root[value] = root = self.add_root(value, kind, body)
        return root

    def _define_received(self, value: SSAValue, body: Body, lenders: Sequence[SSAValue]) -> Root:
        if value in self._receivers:
            return self._define(value, Kind.MERGE, body)
        has_say = isinstance(model_of(cast(Operation, body.block.parent_op())), OwnershipModel)
        root = self._define(value, Kind.MAYBE_NEW if has_say else Kind.BORROWED, body)
        for lender in lenders:
            self.connect(lender, (root,))
        return root

    def _add_edge(self, edge: Edge) -> Edge:
        self.edges.append(edge)
        return edge

    def _follow(self, edge: Edge, jumps: Sequence[Jump], limit: int) -> None:
        """The flows of jumps that all hand on the same operands."""
        edge.jump = jumps[0]
        for i, value in enumerate(jumps[0].values):
            if is_buffer(value):
                targets = [self._root[jump.receivers[i]] for jump in jumps]
                self.connect(value, targets, limit, edge, i)

    def _scan_region(self, region: Region, lenders: Sequence[SSAValue]) -> list[Body]:
        if (entry := region.first_block) is None:
            return []
        blocks = [entry]
        if entry is not region.last_block:
            self.dominators[region] = Dominators(region)
            blocks = self.dominators[region].blocks
            self._receivers.update(value for block in blocks[1:] for value in block.args)
        bodies = [Body(block) for block in blocks]
        for body in bodies:
            self.bodies[body.block] = body
            self._scan_block(body, lenders)
        for body in bodies if len(bodies) > 1 else ():
            self._scan_branch(body, self.dominators[region])
        return bodies

    def _scan_block(self, body: Body, lenders: Sequence[SSAValue]) -> None:
        body.first = len(self.roots)
        arguments = [value for value in body.block.args if type(value.type) in BUFFER_TYPES]
        body.arguments = [self._define_received(value, body, lenders) for value in arguments]
        for op in ops_of(body.block):
            used = [value for value in operands_of(op) if type(value.type) in BUFFER_TYPES]
            if op.next_op is None and (op in self._exits or op.has_trait(IsTerminator)):
                self._scan_terminator(op, body, used)
                continue
            results = [value for value in op.results if type(value.type) in BUFFER_TYPES]
            if (used or results or op.regions) and type(op) not in SCOPES:
                self._scan_op(op, body, used, results)
        body.end = len(self.roots)
        if (last := body.block.last_op) and not body.edges and not successors_of(last):
            body.edges.append((Edge(last, after=True), None))

    def _scan_terminator(self, op: Operation, body: Body, used: Sequence[SSAValue]) -> None:
        if op.regions:
            self._scan_regions(step := Step(op, len(self.roots)), None, body, (), ())
            step.is_last = True
        if successors_of(op):
            return
        if type(op) is func.ReturnOp:
            self.returns.append(edge := self._add_edge(Edge(op)))
        elif (edge := self._exits.get(op)) is None:
            self.escapes += [(op, self.root(value)) for value in used]
            edge = Edge(op)
        body.edges.append((edge, None))

    def _scan_branch(self, body: Body, dominators: Dominators) -> None:
        if (op := body.block.last_op) is None or not (blocks := successors_of(op)):
            return
        model = model_of(op)
        jumps = model.jumps(op) if isinstance(model, ControlModel) else ()
        for i, block in enumerate(blocks):
            edge, target = self._add_edge(Edge(op, successor=i)), self.bodies[block]
            body.edges.append((edge, target))
            target.predecessors.append(body)
            if jumps:
                self._follow(edge, jumps[i : i + 1], self.bodies[dominators.parent[block]].end)
            else:
                self.escapes += [(op, root) for root in target.arguments]
        self._escape_unless_handed_on(op, jumps)

    def _escape_unless_handed_on(self, op: Operation, jumps: Sequence[Jump]) -> None:
        """Nothing can be freed after a terminator."""
        self.escapes += [(op, self.root(value)) for value in _not_handed_on(op, jumps)]

    def _scan_op(
        self, op: Operation, body: Body, used: Sequence[SSAValue], results: Sequence[SSAValue]
    ) -> None:
        model, step = model_of(op), Step(op, len(self.roots))
        if op.regions:
            self._scan_regions(step, model, body, used, results)
            return
        body.steps.append(step)
        if isinstance(model, FreeModel) or type(op) is bufferization.DeallocOp:
            step.freed = self.root(used[0])
            self.releases.append(step)
        elif results and isinstance(model, ChoiceModel) and isinstance(model, OwnershipModel):
            step.results.append(root := self._define(results[0], Kind.MERGE, body))
            step.edge, choices = self._add_edge(Edge(op)), model.choices(op)
            for i, value in enumerate(operands_of(op)):
                if i in choices:
                    self.connect(value, (root,), root.number, step.edge, i)
                elif is_buffer(value):
                    step.uses.append(self.root(value))
        elif used and results and isinstance(model, ViewModel):
            step.uses = [self.root(value) for value in used]
            self._root.update(dict.fromkeys(results, step.uses[0]))
            if type(op) is memref.ViewOp or used[0] in self.shifted:
                self.shifted.update(results)
        elif type(op) is memref.DistinctObjectsOp:
            self._root.update(zip(results, map(self.root, used), strict=True))
            self.shifted.update(r for r, v in zip(results, used, strict=True) if v in self.shifted)
        elif isinstance(model, CallModel):
            self._scan_call(step, body)
        else:
            self._scan_uses(step, model)
            for value in results:
                step.results.append(self._define_result(value, model, body, used))

    def _define_result(
        self, value: SSAValue, model: Model | None, body: Body, used: Sequence[SSAValue]
    ) -> Root:
        op = cast(Operation, value.owner)
        if isinstance(model, AllocationModel | CloneModel):
            on_stack = isinstance(model, AllocationModel) and model.on_stack(op)
            ours = not on_stack and "bufferization.manual_deallocation" not in op.attributes
            return self._define(value, Kind.NEW if ours else Kind.BORROWED, body)
        kind = Kind.MAYBE_NEW if isinstance(model, OwnershipModel) else Kind.BORROWED
        root = self._define(value, kind, body)
        if op.name in _LOADS:
            self.loads.append((self.root(used[0]), root))
        else:
            taken = model.takes(op) if isinstance(model, OwnershipModel) else ()
            for i, lender in enumerate(operands_of(op)):
                if is_buffer(lender) and i not in taken:
                    self.connect(lender, (root,))
        return root

    def _scan_uses(self, step: Step, model: Model | None) -> None:
        op = step.op
        if model is None or type(op) is bufferization.ToTensorOp:
            self._record(step, [Access.ADDRESS] * len(operands_of(op)), ALL_OPERANDS)
            if any(_leaves_its_block(value) for value in op.results if is_tensor(value)):
                self.escapes += [(op, root) for root in step.uses]
            return
        accesses = list(model.accesses(op))
        if isinstance(model, OwnershipModel) and (taken := model.takes(op)):
            step.taken = [(i, self.root(operands_of(op)[i])) for i in taken]
            self.releases.append(step)
            for i in taken:
                accesses[i] = Access.NONE
        self._record(step, accesses, () if op.name in _ELEMENTWISE else ALL_OPERANDS)

    def _record(self, step: Step, accesses: Sequence[Access], opens: Container[int]) -> None:
        op, consumed = step.op, list[Root]()
        for i, (value, access) in enumerate(zip(operands_of(op), accesses, strict=False)):
            if type(value.type) not in BUFFER_TYPES:
                continue
            step.uses.append(root := self.root(value))
            if holds_buffers(value) and i in opens:
                self.opened.append((op, root))
            if id(access) in _PLAIN:
                continue
            if Access.CAPTURE in access and op.name in _STORES:
                self.stores.append((op, value, self.root(operands_of(op)[1])))
            elif Access.CAPTURE in access:
                self.escapes.append((op, root))
            if Access.FREE in access:
                consumed.append(root)
            if Access.ADDRESS in access:
                self.observed.append((op, root))
        if consumed:
            step.consumed = consumed
            self.releases.append(step)

    def _scan_call(self, step: Step, body: Body) -> None:
        op, convention = step.op, self._convention_of(step.op)
        operands = operands_of(op)
        self._record(step, convention.accesses, convention.opens)
        for i, known in convention.results.items():
            if not known.exact:
                kind = {True: Kind.NEW, None: Kind.MAYBE_NEW, False: Kind.BORROWED}[known.owned]
                step.results.append(root := self._define(op.results[i], kind, body))
                root.foreign = known.foreign
                self.call_results[root] = known
        for i, known in convention.results.items():
            value = op.results[i]
            lenders = [operands[j] for j in known.arguments]
            lenders += [op.results[j] for j in known.siblings]
            if known.shifted or not self.shifted.isdisjoint(lenders):
                self.shifted.add(value)
            if known.exact:
                self._root[value] = self.root(lenders[0])
            else:
                for lender in lenders:
                    self.connect(lender, (self.root(value),))
            if convention.changed:
                self.stale.append(self.root(value))

    def _scan_regions(
        self,
        step: Step,
        model: Model | None,
        body: Body,
        used: Sequence[SSAValue],
        results: Sequence[SSAValue],
    ) -> None:
        op = step.op
        jumps = model.jumps(op) if isinstance(model, ControlModel) else ()
        ways = _by_origin(jumps)
        for origin, group in ways.items():
            self._receivers.update(value for jump in group for value in jump.receivers)
            if origin is not op:
                self._exits[origin] = Edge(origin)
        if ways:
            used = _not_handed_on(op, ways.get(op, ()))
            step.uses = [self.root(value) for value in used]
        elif used:
            self._scan_uses(step, model)
        step.regions = [self._scan_region(region, used) for region in op.regions]
        if not ways and not any(b.steps or b.arguments for bodies in step.regions for b in bodies):
            step.regions = ()
        step.results = [
            self._define(value, Kind.MERGE, body)
            if value in self._receivers
            else self._define_result(value, model, body, used)
            for value in results
        ]
        for origin, group in ways.items():
            if origin is op:
                step.edge = edge = Edge(op)
            elif origin.parent in self.bodies:
                edge = self._exits[origin]
                self._escape_unless_handed_on(origin, group)
            else:
                continue
            self._follow(self._add_edge(edge), group, step.first)
        # Only an op with results is bound to run a region.
        step.exclusive = (
            bool(ways)
            and not isinstance(model, LoopModel)
            and bool(op.results or type(op) is scf.IfOp)
            and all((j.op is op) == (j.target is not None) for j in jumps)
            and not any(j.receivers for j in jumps if j.op is op)
        )
        body.steps.append(step)


def _by_origin(jumps: Sequence[Jump]) -> dict[Operation, list[Jump]]:
    """Nothing if the jumps from one op hand on different operands: tokens cannot follow those."""
    ways: dict[Operation, list[Jump]] = {}
    for jump in jumps:
        ways.setdefault(jump.op, []).append(jump)
    for first, *others in ways.values():
        if any(jump.values != first.values for jump in others):
            return {}
    return ways


def _not_handed_on(op: Operation, jumps: Sequence[Jump]) -> list[SSAValue]:
    handed_on = {j.first + i for j in jumps for i in range(len(j.receivers))}
    return [v for i, v in enumerate(operands_of(op)) if i not in handed_on and is_buffer(v)]


def _leaves_its_block(value: SSAValue) -> bool:
    return any(use.operation.next_op is None for use in value.uses)
