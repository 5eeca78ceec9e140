"""Plans the types of the whole buffers that remain when all views are gone.

Buffers that views, jumps and private calls connect form a *family*. Most families keep their
types. All buffers of a family get one type, its *storage*, where a view of it is handed on, since
the whole buffer must then go in its place, and where bytes are viewed as other elements:

    %a = memref.alloc() : memref<4x4xf32>           %a = memref.alloc() : memref<16xf32>
    %row = memref.subview %a[%i, 0] [1, 4] [1, 1]   %start = arith.muli %i, %c4
    func.call @f(%row)                              func.call @f(%a, %start)

A buffer is *pinned* where its type cannot change: at the border of a public function, or at an op
that we cannot rewrite. Its type is then the only storage that will do.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.utils.disjoint_set import DisjointSet

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.flow import edges_of_jump
from xdsl_bufferization.analysis.scopes import is_public, nested_ops
from xdsl_bufferization.analysis.sizes import element_bytes, round_up
from xdsl_bufferization.dialects import arith, func, memref
from xdsl_bufferization.interfaces.control import ControlModel, Jump
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.errors import BufferizationError, describe
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.buffer_ops.globals import is_blank
from xdsl_bufferization.stages.buffer_ops.windows import FLAT_VIEWS, VIEWS

ALLOCATIONS = (memref.AllocOp, memref.AllocaOp)
BUFFER_OPERAND: dict[type[Operation], int] = {
    memref.DeallocOp: 0,
    memref.DimOp: 0,
    memref.ExtractAlignedPointerAsIndexOp: 0,
    memref.LoadOp: 0,
    memref.RankOp: 0,
    memref.StoreOp: 1,
}
"""The ops that can take the whole buffer in the place of a view, and at which operand."""

_SHARE_NOTHING = (
    "bufferize with `one-shot-bufferize{bufferize-function-boundaries "
    "allow-return-allocs-from-loops function-boundary-type-conversion=identity-layout-map},"
    "buffer-deallocation-pipeline`, under which no two temporaries share memory."
)


class Pin(NamedTuple):
    value: SSAValue
    op: Operation
    """What makes or takes `value`, and needs it to have its type."""


@dataclass(eq=False)
class Family:
    views: list[Operation] = field(default_factory=list[Operation])
    allocations: list[OpResult] = field(default_factory=list[OpResult])
    """Those that may get another type: on the heap, on the stack, or blank globals."""
    receivers: list[SSAValue] = field(default_factory=list[SSAValue])
    """Results and arguments that other buffers of the family are handed on to."""
    pins: list[Pin] = field(default_factory=list[Pin])
    accesses: list[Operation] = field(default_factory=list[Operation])
    """Its ops of `BUFFER_OPERAND`."""
    takers: list[Operation] = field(default_factory=list[Operation])
    """The ops that hand one of its views on, or pin one."""
    storage: BufferType | None = None

    @property
    def views_bytes(self) -> bool:
        return any(isinstance(op, memref.ViewOp) for op in self.views)


class StoragePlan(NamedTuple):
    families: list[Family]
    """Those with views."""
    jumps: list[Jump]
    globals: dict[SSAValue, memref.GlobalOp]
    """The blank global behind each `memref.get_global` that may get another type."""


def plan_storage(calls: CallGraph) -> StoragePlan:
    scan = _FamilyScan(calls)
    for scope in calls.scopes:
        for op in nested_ops(scope):
            scan.connect(op)
    families = scan.families()
    for family in families:
        family.storage = _storage_of(family, scan.globals)
    return StoragePlan(families, scan.jumps, scan.globals)


def returns_of(function: Operation) -> list[Operation]:
    ends = [block.last_op for block in function.regions[0].blocks]
    return [op for op in ends if isinstance(op, func.ReturnOp)]


def is_view(value: SSAValue) -> bool:
    return isinstance(value, OpResult) and isinstance(value.op, VIEWS)


class _FamilyScan:
    def __init__(self, calls: CallGraph) -> None:
        self.jumps: list[Jump] = []
        self.globals: dict[SSAValue, memref.GlobalOp] = {}
        self._calls = calls
        self._buffers: dict[SSAValue, None] = {}
        self._links: list[tuple[SSAValue, SSAValue]] = []
        self._receivers: set[SSAValue] = set()
        self._handing_on: set[tuple[Operation, int]] = set()
        self._first_of_global: dict[Operation, SSAValue | None] = {}
        for function in calls.functions:
            self._add_buffers_of(function)
            if calls.is_internal(function):
                self._connect_calls(function)

    def connect(self, op: Operation) -> None:
        self._add_buffers_of(op)
        if isinstance(op, VIEWS):
            self._links.append((operands_of(op)[0], op.results[0]))
        elif isinstance(op, memref.GetGlobalOp):
            self._connect_global(op)
        elif isinstance(op, arith.SelectOp):
            self._hand_on(op, 1, op.results)
            self._hand_on(op, 2, op.results)
        elif isinstance(model := model_of(op), ControlModel):
            for jump in model.jumps(op):
                if edges_of_jump(jump):
                    self.jumps.append(jump)
                    self._hand_on(jump.op, jump.first, jump.receivers)

    def _add_buffers_of(self, op: Operation) -> None:
        arguments = [arg for region in op.regions for block in region.blocks for arg in block.args]
        self._buffers.update(dict.fromkeys(filter(is_buffer, (*op.results, *arguments))))

    def _hand_on(self, op: Operation, first: int, receivers: Sequence[SSAValue]) -> None:
        for index, receiver in enumerate(receivers, first):
            if is_buffer(receiver):
                self._links.append((operands_of(op)[index], receiver))
                self._receivers.add(receiver)
                self._handing_on.add((op, index))

    def _connect_calls(self, function: func.FuncOp) -> None:
        calls, returns = self._calls.calls_to[function], returns_of(function)
        if not calls or not returns:
            return
        for call in calls:
            self._hand_on(call, 0, function.body.blocks[0].args)
            # One return and one call are enough to connect all of them.
            self._hand_on(returns[0], 0, call.results)
        for op in returns[1:]:
            self._hand_on(op, 0, calls[0].results)

    def _connect_global(self, op: memref.GetGlobalOp) -> None:
        symbols = self._calls.symbols
        target = symbols.lookup(op, op.name_)
        if not isinstance(target, memref.GlobalOp):
            return
        if target not in self._first_of_global:
            is_ours = all(scope in self._calls.calls_in for scope in symbols.scopes_naming(target))
            may_change = is_ours and not is_public(target) and is_blank(target)
            self._first_of_global[target] = op.memref if may_change else None
        if (first := self._first_of_global[target]) is not None:
            self.globals[op.memref] = target
            self._links.append((first, op.memref))

    def families(self) -> list[Family]:
        sets = DisjointSet(list(self._buffers))
        for one, other in self._links:
            sets.union(one, other)
        families: dict[SSAValue, Family] = {}
        for value in self._buffers:
            self._add_member(families.setdefault(sets.find(value), Family()), value)
        return [family for family in families.values() if family.views]

    def _add_member(self, family: Family, value: SSAValue) -> None:
        owner = value.owner
        maker = owner if isinstance(owner, Operation) else cast(Operation, owner.parent_op())
        is_allocation = isinstance(owner, ALLOCATIONS) and BufferType.of(value.type).is_identity
        if is_view(value):
            family.views.append(maker)
        elif value in self._receivers:
            family.receivers.append(value)
        elif is_allocation or value in self.globals:
            family.allocations.append(cast(OpResult, value))
        else:
            family.pins.append(Pin(value, maker))
        for use in value.uses:
            op, index = use.operation, use.index
            if BUFFER_OPERAND.get(type(op)) == index:
                family.accesses.append(op)
            elif not isinstance(op, VIEWS):
                if (op, index) not in self._handing_on:
                    family.pins.append(Pin(value, op))
                if is_view(value):
                    family.takers.append(op)


def _storage_of(family: Family, globals_: dict[SSAValue, memref.GlobalOp]) -> BufferType | None:
    """`None` where its buffers keep their types."""
    # Where nothing speaks against it, a flat allocation spares each access its divisions.
    is_local = not family.pins and not family.receivers
    is_better_flat = is_local and any(isinstance(op, FLAT_VIEWS) for op in family.views)
    if not (family.takers or family.views_bytes or is_better_flat):
        return None

    first = family.views[0]
    type_ = BufferType.of(first.results[0].type)._replace(element=_one_element_type(family))
    counts = [_static_count(value, type_) for value in family.allocations]
    if family.pins:
        return _pinned_storage(family, counts)
    if None not in counts:
        shape = (max(cast(list[int], counts), default=0),)
    elif any(value in globals_ for value in family.allocations):
        raise BufferizationError.at(
            first, "shows a global or a buffer of dynamic size, and no one type fits both."
        )
    else:
        shape = (None,)
    return BufferType(type_.element, shape, space=type_.space)


def _one_element_type(family: Family) -> Attribute:
    moves = [op for op in family.accesses if isinstance(op, memref.LoadOp | memref.StoreOp)]
    pins = [*family.pins, *(Pin(op.memref, op) for op in moves)]
    first = pins[0].value if pins else family.views[0].results[0]
    element = BufferType.of(first.type).element
    for value, op in pins:
        if (other := BufferType.of(value.type).element) != element:
            raise BufferizationError.at(
                op,
                f"takes as {other} the memory that is also used as {element}, and a plain buffer "
                f"has one type of element. Give each type a buffer of its own, or {_SHARE_NOTHING}",
            )
    if family.views_bytes and element_bytes(element) is None:
        raise BufferizationError.at(pins[0].op, f"takes bytes as {element}, whose size is unknown.")
    return element


def element_ratio(allocation: BufferType, storage: BufferType) -> int:
    """How many elements of an allocation make one of its storage."""
    return 1 if allocation.element == storage.element else element_bytes(storage.element) or 1


def _static_count(allocation: SSAValue, storage: BufferType) -> int | None:
    type_ = BufferType.of(allocation.type)
    ratio = element_ratio(type_, storage)
    count = prod(cast(tuple[int, ...], type_.shape)) if type_.is_static else None
    return None if count is None else round_up(count, ratio) // ratio


def _pinned_storage(family: Family, counts: Sequence[int | None]) -> BufferType:
    """Invariant: no buffer is larger than the storage, so a view of that type is all of one."""
    pin = next((pin for pin in family.pins if is_view(pin.value)), family.pins[0])
    storage = BufferType.of(pin.value.type)
    other = next((one for one in family.pins if BufferType.of(one.value.type) != storage), None)
    if not (storage.is_static and storage.is_identity):
        why = "that has a layout or a dynamic size"
    elif other is not None:
        why = f"{describe(other.op)} has it as {other.value.type}"
    elif any(n is None or n > prod(cast(tuple[int, ...], storage.shape)) for n in counts):
        why = "the buffer may be larger"
    else:
        return storage

    if is_view(pin.value) and not isinstance(pin.op, func.ReturnOp | func.CallOp | memref.StoreOp):
        raise BufferizationError.at(
            pin.op, "takes a view. Lower it to `memref.load` and `memref.store` first."
        )
    raise BufferizationError.at(
        pin.op if is_view(pin.value) else (family.takers or family.views)[0],
        f"takes a view, and the whole buffer cannot go in its place: {describe(pin.op)} needs "
        f"that as {pin.value.type}, but {why}. Copy the view to a buffer of its own, or "
        f"{_SHARE_NOTHING}",
    )
