"""Builds the test of whether two roots show one allocation.

As a rule their pointers say it. But a `memref.view` has a pointer of its own:

    %v = memref.view %bytes[%c16][]
    %w = memref.view %bytes[%c0][]
    scf.yield %v, %w        // in the next iteration, nothing shows that they are one allocation

There each root gets an *identity*, which travels beside it: the pointer of its allocation.
"""

from typing import cast

from xdsl.dialects.builtin import IndexType, i8
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces import BufferType, Flag, OwnershipModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.stages.ownership.beside import ValuesBeside, is_jumped_to
from xdsl_bufferization.stages.ownership.editor import FreeEditor
from xdsl_bufferization.stages.ownership.graph import OwnershipGraph
from xdsl_bufferization.stages.ownership.nodes import OwnershipRoot, RootFlow
from xdsl_bufferization.stages.ownership.plan import FunctionOwnership
from xdsl_bufferization.stages.ownership.task_results import awaited


def ownership_model(op: Operation) -> OwnershipModel:
    return cast(OwnershipModel, model_of(op))


class Identities:
    def __init__(self, plan: FunctionOwnership, editor: FreeEditor) -> None:
        self._plan, self._editor = plan, editor
        self._values: dict[OwnershipRoot, SSAValue] = {}

    def define(self) -> None:
        graph = self._plan.graph
        merges = [root for root in graph.roots if root.group.needs_identities and root.sources]
        if not merges:
            return
        beside = ValuesBeside(self._editor)
        beside.add_receivers(list(filter(is_jumped_to, merges)), IndexType())
        self._values.update(beside.receivers)
        for root in merges:
            if root not in self._values:
                is_choice = root.sources[0].edge is not None
                self._values[root] = self._of_choice(root) if is_choice else self._of_result(root)
        beside.feed(graph.edges, self._of_flow)

    def shows(self, builder: FreeBuilder, root: OwnershipRoot, lender: OwnershipRoot) -> Flag:
        """Whether `root` shows the allocation of `lender`, given that this owns it."""
        if root is lender:
            return True
        if self._is_direct_choice(root, lender):
            return _chooses(builder, root, [f for f in root.sources if f.source is lender])
        if lender.group.needs_identities:
            return builder.compare("eq", self._of(builder, root), self._of(builder, lender))
        buffer, whole = awaited(builder, root.value), awaited(builder, lender.value)
        return _lies_in(builder, buffer, whole, lender.group.shifted)

    def _is_direct_choice(self, root: OwnershipRoot, lender: OwnershipRoot) -> bool:
        """Whether it is a select whose condition alone says if it shows `lender`."""
        if not root.sources or root.sources[0].edge is None or is_jumped_to(root):
            return False
        has = self._plan.liveness.sets.has
        return not any(has(choice.source.borrows_from, lender.number) for choice in root.sources)

    def _of(self, builder: FreeBuilder, root: OwnershipRoot) -> SSAValue:
        if root in self._values:
            return awaited(builder, self._values[root])
        return builder.pointer(awaited(builder, root.value), marked=True)

    def _of_flow(self, builder: FreeBuilder, flow: RootFlow | None) -> SSAValue:
        return builder.index(0) if flow is None else self._of(builder, flow.source)

    def _of_choice(self, root: OwnershipRoot) -> SSAValue:
        builder = self._editor.after(root.maker)
        identity = self._of(builder, root.sources[0].source)
        for flow in root.sources[1:]:
            is_chosen = builder.value(_chooses(builder, root, [flow]))
            other = self._of(builder, flow.source)
            identity = builder.insert(arith.SelectOp(is_chosen, other, identity)).result
        return identity

    def _of_result(self, root: OwnershipRoot) -> SSAValue:
        """For a result of a call, say: that of the operand that it lies in, or else its own."""
        builder = self._editor.after(root.value.owner)
        identity = builder.pointer(root.value, marked=True)
        for flow in root.sources:
            # Two results with one pointer get one identity as it is.
            if flow.value.owner is not root.maker:
                lies_in = _lies_in(builder, root.value, flow.value, may_be_shifted=True)
                other = self._of(builder, flow.source)
                identity = builder.insert(arith.SelectOp(lies_in, other, identity)).result
        return identity


def has_no_identity(graph: OwnershipGraph, root: OwnershipRoot) -> bool:
    """Whether it borrows from something that its pointer cannot be compared with."""
    if not root.group.needs_identities or not root.sources or root.sources[0].edge is not None:
        return False
    if (known := graph.call_results.get(root)) is not None:
        return known.shifted and bool(known.siblings)
    operands = operands_of(root.maker)
    return root.value.owner is not root.maker or any(f.value not in operands for f in root.sources)


def _lies_in(
    builder: FreeBuilder, buffer: SSAValue, whole: SSAValue, may_be_shifted: bool
) -> SSAValue:
    pointer, start = builder.pointer(buffer), builder.pointer(whole)
    same, type_ = builder.compare("eq", pointer, start), BufferType.of(whole.type)
    if not may_be_shifted or type_.element != i8 or len(type_.shape) != 1:
        return same
    # It may be a `memref.view` anywhere within these bytes.
    offset = builder.insert(arith.SubiOp(pointer, start)).result
    size = builder.index(builder.size(whole, 0))
    return builder.value(builder.either(same, builder.compare("ult", offset, size)))


def _chooses(builder: FreeBuilder, choice: OwnershipRoot, flows: list[RootFlow]) -> Flag:
    """Whether it takes one of `flows`. Its model says that as it would pass on their flags."""
    op, indices = choice.maker, {flow.index for flow in flows}
    owned: list[Flag] = [i in indices for i in range(len(operands_of(op)))]
    return ownership_model(op).ownership(op, choice.value, owned, builder)
