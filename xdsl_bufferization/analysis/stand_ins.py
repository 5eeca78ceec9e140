"""May this buffer stand in for that one?

A buffer is more than its size. The one that takes over, the *host*, must have the element type and
the memory space of the allocation that it replaces, the *guest*. It must be aligned as the guest's
users assume, have a layout that they all take, and keep its elements apart if the guest is written.
Whether the two are ever needed at the same time is a question of lifetimes.
"""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import VectorType, i8
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.calling_convention import is_distinct
from xdsl_bufferization.analysis.layouts import has_distinct_elements
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.control import CallModel, ControlModel
from xdsl_bufferization.interfaces.data import (
    AllocationModel,
    ChoiceModel,
    CloneModel,
    DestinationModel,
    Model,
    ViewModel,
)
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import allocation_model, model_of

# A host is followed back through so many views and receivers.
_MOST_STEPS = 64


Retyping = list[tuple[SSAValue, BufferType]]


CallTakes = Callable[[Operation, int, BufferType], bool]
"""Tells whether an operand of a call may have some layout."""


class StandIns:
    """Answers for one function, and stays right while it is told of each guest that goes."""

    def __init__(self, aliases: Aliases, allocator: Allocator) -> None:
        self._aliases, self._allocator = aliases, allocator
        self._own_ops: dict[Attribute, type[Operation]] = {}
        self._inherited_alignment: dict[SSAValue, int] = {}

    def is_interchangeable(self, guest: SSAValue) -> bool:
        """Whether it is an allocation that any aligned bytes of its memory space can replace.

        An op of another kind than the allocator's, or with attributes, may mean other memory.
        """
        type_ = BufferType.of(guest.type)
        if allocation_model(guest) is None or not type_.is_identity:
            return False
        op = cast(Operation, guest.owner)
        if type(op) is memref.AllocOp:
            return not op.attributes or self._is_as_the_allocator_makes_it(guest)
        if type_.space not in self._own_ops:
            sample = BufferType(i8, (1,), space=type_.space).memref()
            self._own_ops[type_.space] = type(self._allocator.allocate(sample, ()))
        return type(op) is self._own_ops[type_.space]

    def may_stand_in(self, host: SSAValue, root: SSAValue, guest: SSAValue, written: bool) -> bool:
        """Whether `host`, a view of `root` with the guest's number of elements, can replace it.

        `view_types` tells whether the guest's users also take the host's layout.
        """
        mine, theirs = BufferType.of(guest.type), BufferType.of(host.type)
        if (mine.element, mine.space) != (theirs.element, theirs.space):
            return False
        if not theirs.ranked or theirs.is_opaque or not self._asks_for_nothing_more(guest, root):
            return False
        if _known_alignment(host) < self._needed_alignment(guest):
            return False
        return not written or self._keeps_elements_apart(host)

    def note_replacement(self, guest: SSAValue, root: SSAValue) -> None:
        needed = max(self._needed_alignment(guest), self._inherited_alignment.get(root, 1))
        self._inherited_alignment[root] = needed

    def _asks_for_nothing_more(self, guest: SSAValue, root: SSAValue) -> bool:
        """An attribute, or more alignment than the allocator gives, is a wish for that very op."""
        if (model := allocation_model(guest)) is None or not BufferType.of(guest.type).is_identity:
            return False
        op = cast(Operation, guest.owner)
        is_special = op.attributes or (model.alignment(op) or 0) > (self._allocator.alignment or 0)
        if is_special and not self._is_as_the_allocator_makes_it(guest):
            return False
        return allocation_model(root) is None or type(root.owner) is type(op)

    def _is_as_the_allocator_makes_it(self, guest: SSAValue) -> bool:
        op, model = cast(Operation, guest.owner), cast(AllocationModel, allocation_model(guest))
        usual = self._allocator.allocate(guest.type, model.dynamic_sizes(op))
        usual.drop_all_references()
        same_entries = op.properties == usual.properties and op.attributes == usual.attributes
        return type(op) is type(usual) and same_entries

    def _needed_alignment(self, guest: SSAValue) -> int:
        """Callers may rely on all the alignment that a returned buffer has."""
        group, given = self._aliases.group(guest), _known_alignment(guest)
        assumed = max(group.alignment, self._inherited_alignment.get(guest, 1))
        is_returned = group.results and (
            not group.is_in_sight or guest in self._aliases.reaching_returns
        )
        return given if is_returned else min(assumed, given)

    def _keeps_elements_apart(self, host: SSAValue) -> bool:
        """A stride that the program computes may be 0, and then all elements are one."""
        pending = [host]
        for value in pending:
            if has_distinct_elements(BufferType.of(value.type)):
                continue
            if len(pending) > _MOST_STEPS or (sources := self._as_distinct_as(value)) is None:
                return False
            pending += [source for source in sources if source not in pending]
        return True

    def _as_distinct_as(self, value: SSAValue) -> Sequence[SSAValue] | None:
        """Values such that its elements are apart if theirs are. `None` if there are none."""
        if edges := self._aliases.flow.arriving.get(value):
            return [edge.value for edge in edges]
        if isinstance(value, BlockArgument):
            scope = self._aliases.scope
            is_parameter = value.block is scope.regions[0].first_block
            return () if is_parameter and is_distinct(scope, value.index) else None
        op = cast(Operation, value.owner)
        if not isinstance(model := model_of(op), ViewModel):
            return None
        if (part := model.slice(op)) is None:
            return operands_of(op)[:1] if model.is_reshape(op) else None
        axes = zip(part.strides, part.sizes, strict=True)
        moves_on = all(constant_of(stride) or constant_of(size) == 1 for stride, size in axes)
        return operands_of(op)[:1] if moves_on else None


def _known_alignment(buffer: SSAValue) -> int:
    """In bytes, of the first element. Only allocations tell theirs."""
    for _ in range(_MOST_STEPS):
        op = buffer.owner
        if not isinstance(op, Operation):
            break
        model = model_of(op)
        if isinstance(model, AllocationModel):
            return model.alignment(op) or 1
        if not isinstance(model, ViewModel) or not model.is_reshape(op):
            break
        buffer = operands_of(op)[0]
    return 1


def view_types(buffer: SSAValue, layout: BufferType, call_takes: CallTakes) -> Retyping | None:
    """How the views of `buffer` change if it gets `layout`. `None` if some user cannot bear it."""
    pending = [(buffer, layout)]
    for value, new_type in pending:
        for use in value.uses:
            op, model = use.operation, model_of(use.operation)
            if isinstance(model, CallModel):
                if not call_takes(op, use.index, new_type):
                    return None
            elif not isinstance(model, ViewModel) or use.index:
                if not _takes_layout(op, model, use.index, new_type):
                    return None
            elif (view_type := model.view_type(op, new_type)) is None:
                return None
            elif view_type != BufferType.of(op.results[0].type):
                pending.append((op.results[0], view_type))
    return pending[1:]


def _takes_layout(op: Operation, model: Model | None, index: int, layout: BufferType) -> bool:
    """Whether `op` stays valid, and means the same, if its operand gets this layout."""
    fixed = ControlModel | ChoiceModel | CloneModel | ViewModel
    if model is None or isinstance(model, fixed) or "alignment" in op.properties:
        return False
    if not layout.is_identity and index in model.dense_operands(op):
        return False
    if not any(type(value.type) is VectorType for value in (*operands_of(op), *op.results)):
        return True
    # Vectors are loaded from adjacent elements, and some ops may run on past the end of a row.
    if layout.all_strides[-1:] not in ((), (1,)):
        return False
    whole = isinstance(model, DestinationModel) and model.overwrites(op, index)
    return whole or model.part(op, index) is not None
