"""Adds to a graph what one op does with its operands, and where its results come from."""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.calling_convention.ownership import (
    GIVES_UP,
    CallOwnership,
    OperandEffect,
)
from xdsl_bufferization.analysis.escape import Escape, escape_reasons
from xdsl_bufferization.analysis.flow import edges_of_choice
from xdsl_bufferization.analysis.frees import MANUAL, MARK
from xdsl_bufferization.dialects import bufferization, memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.data import (
    Access,
    AllocationModel,
    ChoiceModel,
    CloneModel,
    FreeModel,
    Model,
    ViewModel,
)
from xdsl_bufferization.interfaces.ownership import OwnAllocatorModel, OwnershipModel
from xdsl_bufferization.interfaces.types import BUFFER_TYPES, is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.ownership.graph import (
    BufferLoad,
    BufferStore,
    Loss,
    OwnershipGraph,
    SpecialUse,
    WhyLost,
)
from xdsl_bufferization.stages.ownership.nodes import (
    BlockBody,
    ControlEdge,
    OpStep,
    OwnershipRoot,
    Release,
    RootFlow,
    RootKind,
)

_EFFECTS = {
    Escape.UNKNOWN_CODE: OperandEffect.FREES | OperandEffect.SOMETIMES | OperandEffect.LINGERS,
    Escape.STORED: OperandEffect.KEEPS | OperandEffect.SOMETIMES,
    Escape.AS_TENSOR: OperandEffect.LINGERS | OperandEffect.IN_RESULTS,
    Escape.ADDRESS: OperandEffect.LINGERS | OperandEffect.IN_RESULTS,
    Escape.ADDRESS_COMPARED: OperandEffect.LINGERS,
    Escape.CONSUMED: OperandEffect.FREES,
    Escape.INVARIANT: OperandEffect.NONE,
}
"""The reasons to escape that deallocation can follow."""

_ON_CONTENTS = OperandEffect.OPENS | OperandEffect.FILLS | OperandEffect.EMPTIES
_KINDS = {True: RootKind.NEW, None: RootKind.MAYBE_NEW, False: RootKind.BORROWED}


def is_container(value: SSAValue) -> bool:
    """Whether it is a buffer of buffers."""
    return is_buffer(value) and type(cast(MemRefType, value.type).element_type) in BUFFER_TYPES


def _is_element_of(element: SSAValue, container: SSAValue) -> bool:
    return is_container(container) and cast(MemRefType, container.type).element_type == element.type


class OpReader:
    def __init__(
        self, graph: OwnershipGraph, convention_of: Callable[[Operation], CallOwnership]
    ) -> None:
        self._graph, self._convention_of = graph, convention_of

    def define(self, value: SSAValue, kind: RootKind, body: BlockBody) -> OwnershipRoot:
        if value in self._graph.root_of:
            # In a graph region it was used before this point, so it has no last use.
            kind = RootKind.BORROWED
        self._graph.root_of[value] = root = self._graph.add_root(value, kind, body)
        return root

    def read(
        self,
        step: OpStep,
        model: Model | None,
        body: BlockBody,
        used: Sequence[SSAValue],
        results: Sequence[SSAValue],
    ) -> None:
        """For an op with no regions, whose buffer operands are `used`."""
        graph, op = self._graph, step.op
        if isinstance(model, FreeModel) or type(op) is bufferization.DeallocOp:
            step.freed = graph.root(used[0])
            graph.releasing[step] = None
        elif results and isinstance(model, ChoiceModel) and isinstance(model, OwnershipModel):
            self._read_choice(step, model, body)
        elif used and results and isinstance(model, ViewModel):
            step.uses += [graph.root(value) for value in used]
            for result in results:
                self.add_view(result, used[0], shifts=type(op) is memref.ViewOp)
        elif type(op) is memref.DistinctObjectsOp:
            for result, source in zip(results, used, strict=True):
                self.add_view(result, source)
        elif isinstance(model, CallModel):
            self._read_call(step, body)
        else:
            self.read_uses(step, model)
            step.results = [self.define_result(step, value, model, body) for value in results]

    def add_view(self, view: SSAValue, source: SSAValue, shifts: bool = False) -> None:
        self._graph.root_of[view] = self._graph.root(source)
        if shifts or source in self._graph.shifted:
            self._graph.shifted.add(view)

    def _read_choice(self, step: OpStep, model: ChoiceModel, body: BlockBody) -> None:
        graph, op = self._graph, step.op
        step.results.append(root := self.define(op.results[0], RootKind.MERGE, body))
        step.edge = edge = ControlEdge(op)
        graph.edges.append(edge)
        chosen = {choice.index for choice in edges_of_choice(op, model)}
        for i, value in enumerate(operands_of(op)):
            if i in chosen:
                flow = RootFlow(graph.root(value), value, (root,), root.number, edge, i)
                graph.flows.append(flow)
            elif is_buffer(value):
                step.uses.append(graph.root(value))

    def define_result(
        self, step: OpStep, value: SSAValue, model: Model | None, body: BlockBody
    ) -> OwnershipRoot:
        graph, op = self._graph, step.op
        if isinstance(model, AllocationModel | CloneModel | OwnAllocatorModel):
            on_stack = isinstance(model, AllocationModel) and model.on_stack(op)
            ours = not on_stack and MANUAL not in op.attributes
            return self.define(value, RootKind.NEW if ours else RootKind.BORROWED, body)
        if isinstance(model, OwnershipModel) and MANUAL not in op.attributes:
            root, taken = self.define(value, RootKind.MAYBE_NEW, body), model.takes(op)
        else:
            root, taken = self.define(value, RootKind.BORROWED, body), ()
        used = [v for i, v in enumerate(operands_of(op)) if is_buffer(v) and i not in taken]
        if model is not None and used and _is_element_of(value, used[0]):
            graph.loads.append(BufferLoad(step, graph.root(used[0]), root))
        else:
            # Nothing says otherwise, so it may be a view of any operand.
            for lender in used:
                graph.lend(lender, root)
        return root

    def read_uses(self, step: OpStep, model: Model | None) -> None:
        graph, op, operands = self._graph, step.op, operands_of(step.op)
        if model is None:
            effect = OperandEffect.LINGERS
            if any(map(is_tensor, op.results)):
                effect |= OperandEffect.IN_RESULTS
            self._record(step, [effect] * len(operands))
            return
        accesses = list(model.accesses(op))
        if isinstance(model, OwnershipModel) and (taken := model.takes(op)):
            step.taken = [(i, graph.root(operands[i])) for i in taken]
            graph.releasing[step] = None
            for i in taken:
                accesses[i] = Access.NONE
        pairs = enumerate(zip(operands, accesses, strict=False))
        effects = [
            self._effect_of(step, model, i, access) if is_buffer(value) else OperandEffect.NONE
            for i, (value, access) in pairs
        ]
        self._record(step, effects)

    def _effect_of(self, step: OpStep, model: Model, index: int, access: Access) -> OperandEffect:
        graph, op, operands = self._graph, step.op, operands_of(step.op)
        value, effect = operands[index], OperandEffect.NONE
        if access and is_container(value):
            # A load or a store passes on just one element, and that one is followed.
            is_followed = any(_is_element_of(other, value) for other in (*operands, *op.results))
            effect = OperandEffect.NONE if is_followed else OperandEffect.OPENS
        if not (reasons := escape_reasons(op, model, access)):
            return effect
        if MARK in op.attributes and reasons <= {Escape.ADDRESS, Escape.ADDRESS_COMPARED}:
            # An earlier run took this address, only to tell buffers apart.
            return effect
        container = next((other for other in operands if _is_element_of(value, other)), None)
        if Escape.STORED in reasons and container is not None:
            graph.stores.append(BufferStore(step, value, graph.root(container)))
            reasons -= {Escape.STORED}
        for reason in reasons:
            effect |= _EFFECTS.get(reason, OperandEffect.NONE)
        if not reasons <= _EFFECTS.keys():
            graph.losses.append(Loss(op, graph.root(value), WhyLost.OTHER))
        return effect

    def _record(self, step: OpStep, effects: Sequence[OperandEffect]) -> None:
        graph, releases = self._graph, list[Release]()
        for value, effect in zip(operands_of(step.op), effects, strict=False):
            if type(value.type) not in BUFFER_TYPES:
                continue
            step.uses.append(root := graph.root(value))
            if effect is OperandEffect.NONE:
                continue
            if effect & GIVES_UP:
                frees, sometimes = OperandEffect.FREES in effect, OperandEffect.SOMETIMES in effect
                releases.append(Release(root, frees, sometimes))
            if OperandEffect.LINGERS in effect:
                graph.lingering.append(SpecialUse(step, root, effect))
            if effect & _ON_CONTENTS and is_container(value):
                graph.container_uses.append(SpecialUse(step, root, effect))
        if releases:
            step.releases = releases
            graph.releasing[step] = None

    def _read_call(self, step: OpStep, body: BlockBody) -> None:
        graph, op, operands = self._graph, step.op, operands_of(step.op)
        convention = self._convention_of(op)
        self._record(step, convention.effects)
        for stored, container in convention.stores:
            sometimes = OperandEffect.SOMETIMES in convention.effects[stored]
            store = BufferStore(step, operands[stored], graph.root(operands[container]), sometimes)
            graph.stores.append(store)
        for i, known in convention.results.items():
            if not known.exact:
                kind = RootKind.BORROWED if MANUAL in op.attributes else _KINDS[known.owned]
                step.results.append(root := self.define(op.results[i], kind, body))
                root.foreign = known.foreign or MANUAL in op.attributes
                graph.call_results[root] = known
        for i, known in convention.results.items():
            value = op.results[i]
            lenders = [operands[j] for j in known.arguments]
            lenders += [op.results[j] for j in known.siblings]
            if known.shifted or not graph.shifted.isdisjoint(lenders):
                graph.shifted.add(value)
            if known.exact:
                graph.root_of[value] = graph.root(lenders[0])
            else:
                for lender in lenders:
                    graph.lend(lender, graph.root(value))
            if known.filled:
                use = SpecialUse(step, graph.root(value), OperandEffect.FILLS)
                graph.container_uses.append(use)
            if known.settled:
                graph.settled.append(graph.root(value))
            if convention.changed:
                graph.stale.append(graph.root(value))
