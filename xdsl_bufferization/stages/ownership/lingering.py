"""Keeps a buffer alive while something other than a buffer value may lead to its memory.

    %p = memref.extract_aligned_pointer_as_index %a     // `%p` is a *handle* of `%a`
    call @start_send(%b)                                // the callee may keep a pointer

Such a buffer lives to the end of the block and, if the op has results, through the blocks that this
one dominates. Handles are followed, since one that leaves the buffer's scope would outlast it.
"""

from collections import deque
from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, BuiltinAttribute, Operation, Region, SSAValue, Use

from xdsl_bufferization.analysis.calling_convention.ownership import OperandEffect
from xdsl_bufferization.analysis.number_sets import EMPTY, NumberSet, NumberSets, difference, union
from xdsl_bufferization.dialects import arith, bufferization, func
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.data import Access, ChoiceModel, ViewModel
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.tasks import AddToGroupModel
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.ir.errors import op_name
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model, model_of
from xdsl_bufferization.stages.ownership.graph import Loss, OwnershipGraph, WhyLost
from xdsl_bufferization.stages.ownership.nodes import (
    NO_LIMIT,
    OpStep,
    OwnershipRoot,
    Release,
    RootFlow,
    RootKind,
)

_COMPUTING_DIALECTS = ("arith.", "index.", "affine.", "builtin.")
_LLVM_ARITHMETIC = frozenset(f"llvm.{name}" for name in ("ptrtoint", "add", "sub", "and", "or"))
_REMAINDERS = frozenset(("arith.remui", "arith.remsi", "index.remu", "index.rems"))
_NARROWEST_ADDRESS = 32


def hold_lingering_buffers(graph: OwnershipGraph) -> None:
    seen: set[tuple[OwnershipRoot, Block, bool]] = set()
    for step, root, _ in graph.lingering:
        root, block, onward = root.resolved, block_of(step.op), bool(step.op.results)
        while block.parent is not root.body.block.parent:
            block = cast(Block, block.parent_block())
        if (root.tracked or root.contents) and (root, block, onward) not in seen:
            seen.add((root, block, onward))
            body = graph.bodies[block]
            (body.held_onward if onward else body.held).append(root)


def follow_handles(graph: OwnershipGraph, is_called: bool) -> list[RootFlow]:
    """Adds to the losses of `graph`. Returns the flows to buffers that are made from handles."""
    uses = [use for use in graph.lingering if OperandEffect.IN_RESULTS in use.effect]
    if not uses:
        return []
    handles = _Handles(graph, is_called)
    for step, root, _ in uses:
        for result in step.op.results:
            is_address = model_of(step.op) is not None and _may_be_address(result)
            if is_tensor(result) or (is_address and not is_buffer(result)):
                handles.add(result, handles.sets.only(root.resolved.number))
    return handles.follow()


class _Handles:
    def __init__(self, graph: OwnershipGraph, is_called: bool) -> None:
        self._graph, self._is_called = graph, is_called
        self.sets = NumberSets(len(graph.roots))
        self._leads_to: dict[SSAValue, NumberSet] = {}
        """For a handle, or memory that holds one: the roots that it may lead to."""
        self._pending: dict[SSAValue, NumberSet] = {}
        self._queue: deque[SSAValue] = deque()
        self._held: NumberSet = EMPTY
        self._flows: list[RootFlow] = []
        self._return_steps: dict[Operation, OpStep] = {}

    def add(self, handle: SSAValue, roots: NumberSet) -> None:
        old = self._leads_to.get(handle, EMPTY)
        if new := difference(roots, old):
            self._leads_to[handle] = union(old, new)
            if handle not in self._pending:
                self._queue.append(handle)
            self._pending[handle] = union(self._pending.get(handle, EMPTY), new)

    def follow(self) -> list[RootFlow]:
        while self._queue:
            roots = self._pending.pop(handle := self._queue.popleft())
            for use in handle.uses:
                self._visit(use, handle, roots)
        for root in self._members(self._held):
            root.body.held_onward.append(root)
        return self._flows

    def _members(self, roots: NumberSet) -> list[OwnershipRoot]:
        return [self._graph.roots[number] for number in self.sets.members(roots)]

    def _lose(self, op: Operation, handle: SSAValue, roots: Sequence[OwnershipRoot]) -> None:
        why = WhyLost.TENSOR if is_tensor(handle) else WhyLost.ADDRESS
        in_results = type(op) is func.ReturnOp and not is_buffer(handle)
        self._graph.losses += [Loss(op, root, why, in_results=in_results) for root in roots]

    def _visit(self, use: Use, handle: SSAValue, roots: NumberSet) -> None:
        graph, op = self._graph, use.operation
        if op.parent not in graph.bodies:
            return
        if type(op) is func.ReturnOp:
            self._return(op, handle, roots)
        elif op in graph.jumps:
            for jump, limit in graph.jumps[op]:
                if 0 <= (i := use.index - jump.first) < len(jump.receivers):
                    self._forward(op, handle, roots, jump.receivers[i], limit)
        elif op.next_op is None and not graph.bodies[block_of(op)].edges[0][0].after:
            self._leave_by_unknown_terminator(op, handle, roots)
        elif (memory := _memory_stored_in(use)) is not None:
            self._store(op, handle, roots, memory)
        else:
            for result in self._derived(use, handle):
                if is_buffer(result) and not is_buffer(handle):
                    self._lend(roots, graph.root(result))
                else:
                    self.add(result, roots)

    def _forward(
        self, op: Operation, handle: SSAValue, roots: NumberSet, receiver: SSAValue, limit: int
    ) -> None:
        in_scope = self.sets.below(roots, limit)
        self._lose(op, handle, self._members(difference(roots, in_scope)))
        self._held = union(self._held, in_scope)
        self.add(receiver, in_scope)

    def _leave_by_unknown_terminator(
        self, op: Operation, handle: SSAValue, roots: NumberSet
    ) -> None:
        """The handle may come back as a result of the op around it, or in another block."""
        owner = cast(Operation, op.parent_op())
        receivers = [*owner.results, *(a for block in op.successors for a in block.args)]
        limit = self._graph.regions[cast(Region, op.parent_region())][0].first
        if owner is self._graph.function and not op.successors:
            self._lose(op, handle, self._members(roots))
        for receiver in receivers:
            if receiver.type == handle.type:
                self._forward(op, handle, roots, receiver, limit)

    def _return(self, op: Operation, handle: SSAValue, roots: NumberSet) -> None:
        """A caller outside the module can free the buffer of a tensor, and one inside cannot."""
        graph, buffer = self._graph, _buffer_shown_by(handle)
        if buffer is None or self._is_called:
            self._lose(op, handle, self._members(roots))
            return
        root, body = graph.root(buffer), graph.bodies[block_of(op)]
        if op not in self._return_steps:
            self._return_steps[op] = step = OpStep(op, body.end, NO_LIMIT)
            body.steps.append(step)
            graph.releasing[step] = None
        step = self._return_steps[op]
        step.releases = [*step.releases, Release(root, frees=False)]
        body.held.append(root)

    def _store(self, op: Operation, handle: SSAValue, roots: NumberSet, memory: SSAValue) -> None:
        """Only memory that is made within a root's block cannot be read after that has ended."""
        if is_buffer(memory):
            memory = self._graph.root(memory).value
        maker = memory.owner
        is_local = isinstance(maker, Operation) and (
            allocation_model(memory) is not None
            or op_name(maker) in ("llvm.alloca", "async.create_group")
        )
        for root in self._members(roots):
            if is_local and root.body.block.is_ancestor(maker):
                only = self.sets.only(root.number)
                self._held = union(self._held, only)
                self.add(memory, only)
            else:
                self._lose(op, handle, [root])

    def _lend(self, roots: NumberSet, borrower: OwnershipRoot) -> None:
        if borrower.kind is RootKind.BORROWED:
            for root in self._members(self.sets.below(roots, borrower.number)):
                self._flows.append(RootFlow(root, borrower.value, (borrower,), NO_LIMIT))

    def _derived(self, use: Use, handle: SSAValue) -> Sequence[SSAValue]:
        """The results of its op that may lead to the same memory."""
        op, model = use.operation, model_of(use.operation)
        if isinstance(model, ViewModel | ChoiceModel):
            return op.results if isinstance(model, ChoiceModel) or not use.index else ()
        if is_tensor(handle):
            return op.results if type(op) is bufferization.ToBufferOp else ()
        if is_buffer(handle):
            # It holds an address, which a load gives again.
            reads = model is not None and model.accesses(op)[use.index] is Access.READ
            return list(filter(_may_be_address, op.results)) if reads else ()
        if self._gives_a_mere_number(op):
            return ()
        if (name := op_name(op)).startswith(_COMPUTING_DIALECTS) or name in _LLVM_ARITHMETIC:
            return list(filter(_may_be_address, op.results))
        # A number that other code gives, such as a status or a loaded element, is no address.
        return [r for r in op.results if is_buffer(r) or not isinstance(r.type, BuiltinAttribute)]

    def _gives_a_mere_number(self, op: Operation) -> bool:
        """As the low bits of an address do, or the distance between two."""
        if type(op) is arith.AndIOp:
            return any(0 <= (constant_of(v) or -1) < 1 << 16 for v in operands_of(op))
        if type(op) is arith.SubiOp:
            return op.rhs in self._leads_to
        return op_name(op) in _REMAINDERS


def _may_be_address(value: SSAValue) -> bool:
    if isinstance(type_ := value.type, IntegerType):
        return type_.bitwidth >= _NARROWEST_ADDRESS
    return (
        is_buffer(value) or isinstance(type_, IndexType) or not isinstance(type_, BuiltinAttribute)
    )


def _memory_stored_in(use: Use) -> SSAValue | None:
    op, model = use.operation, model_of(use.operation)
    if use.index == 0 and (op_name(op) == "llvm.store" or isinstance(model, AddToGroupModel)):
        return operands_of(op)[1]
    if model is None or isinstance(model, CallModel) or is_buffer(operands_of(op)[use.index]):
        return None
    stores = Access.CAPTURE in model.accesses(op)[use.index]
    return next(filter(is_buffer, operands_of(op)), None) if stores else None


def _buffer_shown_by(tensor: SSAValue) -> SSAValue | None:
    """The buffer that it surely is a `to_tensor` of, or a view of that."""
    while isinstance(op := tensor.owner, Operation) and is_tensor(tensor):
        if type(op) is bufferization.ToTensorOp:
            return operands_of(op)[0]
        if not isinstance(model_of(op), ViewModel):
            break
        tensor = operands_of(op)[0]
    return None
