"""Where each function's memory goes, read from the IR alone, for the report and the picture.

Time is counted in steps: the ops that make or use a buffer, in program order, from 1.
"""

from bisect import bisect_right
from dataclasses import dataclass, field
from io import StringIO
from typing import NamedTuple, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.printer import Printer

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.call_graph import has_body
from xdsl_bufferization.analysis.lifetimes import Lifetime, lifetimes
from xdsl_bufferization.analysis.size_bounds import SizeBounds
from xdsl_bufferization.analysis.sizes import Size, Sizes, natural_alignment, round_up
from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.compat.errors import op_name, source_position
from xdsl_bufferization.compat.nesting import refuse_deep_nesting, room_to_recurse
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces.control import LoopModel
from xdsl_bufferization.interfaces.data import (
    Access,
    AllocationModel,
    CloneModel,
    CopyModel,
    FreeModel,
    GlobalModel,
    Model,
)
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.transforms.plan_buffers._packing import Item, busiest_moment, extent, pack
from xdsl_bufferization.transforms.plan_buffers._run_time import TYPICAL_SIZE


class Amount(NamedTuple):
    """Some bytes: `factor` times the values that `unknowns` name."""

    factor: int
    unknowns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "*".join((str(self.factor), *self.unknowns)).removeprefix("1*")


@dataclass
class Buffer:
    name: str
    type: str
    size: Amount
    first: int
    last: int
    storage: str
    """`heap`, `returned`, `stack`, `global`, or `arena` for a part of another buffer."""
    place: str
    offset: int | None = None
    """Within its arena, where that is a constant."""
    parts: list["Buffer"] = field(default_factory=list["Buffer"])
    """Only an arena has any."""
    most_live: int | None = None
    """Of a static arena: the most bytes of its parts that are live at once, with padding."""

    @property
    def item(self) -> Item:
        """With typical sizes, which for an arena are those of its parts."""
        if self.parts and self.size.unknowns:
            size = extent([part.item for part in self.parts], self.offsets())
        else:
            size = self.size.factor * TYPICAL_SIZE ** len(self.size.unknowns)
        return Item(self.first, self.last, size)

    def offsets(self) -> list[int]:
        """Those of its parts, or a plausible plan where the program computes them as it runs."""
        known = [part.offset for part in self.parts if part.offset is not None]
        return known if len(known) == len(self.parts) else pack([part.item for part in self.parts])


class Copy(NamedTuple):
    step: int
    source: str
    target: str
    size: Amount
    in_loop: bool
    place: str


@dataclass
class MemoryUse:
    """The buffers that a function makes or names. Those within its callees are theirs."""

    name: str
    steps: list[str]
    """The name of the op at each step."""
    buffers: list[Buffer]
    copies: list[Copy]
    loops: list[tuple[int, int]]

    def peak(self) -> tuple[str, int]:
        """The most bytes held at once, and the step."""
        _, step = busiest_moment([buffer.item for buffer in self.buffers])
        return total([b.size for b in self.buffers if b.first <= step <= b.last]), step


def total(amounts: list[Amount]) -> str:
    factors: dict[tuple[str, ...], int] = {}
    for factor, unknowns in amounts:
        factors[unknowns] = factors.get(unknowns, 0) + factor
    return " + ".join(str(Amount(factors[key], key)) for key in sorted(factors, key=len)) or "0"


def memory_use(module: ModuleOp) -> list[MemoryUse]:
    refuse_deep_nesting(module)
    with room_to_recurse():
        printer = _NamingPrinter()
        printer.print_op(module)
        aliases = ModuleAliases(module)
        functions = [op for op in aliases.calls.functions if has_body(op)]
        globals_ = {
            (op.parent_op(), op.sym_name.data): op
            for op in module.walk()
            if isinstance(op, memref.GlobalOp) and op.constant is None
        }
        return [_Reader(op, aliases, printer.names, globals_).read() for op in functions]


class _NamingPrinter(Printer):
    """Learns the names that values have when the module is printed."""

    def __init__(self) -> None:
        super().__init__(stream=StringIO())
        self.names: dict[SSAValue, str] = {}

    def print_ssa_value(self, value: SSAValue) -> str:
        name = super().print_ssa_value(value)
        self.names[value] = f"%{name}"
        return name


class _PartsAsAllocations(Aliases):
    """Takes each of `parts` for a buffer of its own, as the planner did when it placed them."""

    def __init__(self, scope: Operation, module: ModuleAliases, parts: set[Operation]) -> None:
        self._parts = parts
        super().__init__(scope, module)

    def _visit(self, op: Operation, model: Model | None) -> None:
        super()._visit(op, AllocationModel() if op in self._parts else model)


def _views_of(buffer: SSAValue) -> list[memref.ViewOp]:
    """Its views, if it is used for nothing else."""
    users = [use.operation for use in buffer.uses]
    views = [op for op in users if isinstance(op, memref.ViewOp)]
    frees = sum(isinstance(model_of(op), FreeModel) for op in users)
    return views if len(views) + frees == len(users) else []


def _parts_of(arena: SSAValue) -> dict[Operation, int | None]:
    """The innermost views of `arena`, with their offsets."""
    parts: dict[Operation, int | None] = {}
    pending = [(view, constant_of(view.byte_shift)) for view in _views_of(arena)]
    while pending:
        view, offset = pending.pop()
        inner = [(other, constant_of(other.byte_shift)) for other in _views_of(view.result)]
        if offset is None or not inner or any(shift is None for _, shift in inner):
            parts[view] = offset
        else:
            pending += [(other, offset + (shift or 0)) for other, shift in inner]
    return parts


class _Reader:
    def __init__(
        self,
        function: func.FuncOp,
        module: ModuleAliases,
        names: dict[SSAValue, str],
        globals_: dict[tuple[Operation | None, str], memref.GlobalOp],
    ) -> None:
        self._function, self._module, self._names = function, module, names
        self._globals = globals_
        self._aliases = module.of(function)
        self._order = order = self._aliases.order
        self._sizes = Sizes()
        self._bounds = SizeBounds(order, self._sizes)
        self._steps = [
            op
            for op, model in zip(order.ops, order.models, strict=True)
            if any(map(is_buffer, (*op.operands, *op.results)))
            and not isinstance(model, GlobalModel)
        ]
        self._positions = [order.position[op] for op in self._steps]

    def read(self) -> MemoryUse:
        buffers = self._writable_globals()
        made = sorted(lifetimes(self._aliases), key=lambda one: self._order.position[one.buffer.op])
        buffers |= {lifetime.buffer: self._allocation(lifetime) for lifetime in made}
        self._add_parts(buffers)
        copies = [self._copy(op) for op in self._steps if _copies(op)]
        loops = [
            (self._step(loop.start) + 1, self._step(loop.end))
            for loop in self._order.loops
            if self._step(loop.start) < self._step(loop.end)
            and (loop.op is None or isinstance(model_of(loop.op), LoopModel))
        ]
        steps = [op_name(op) for op in self._steps] or ["start"]
        return MemoryUse(self._function.sym_name.data, steps, [*buffers.values()], copies, loops)

    def _step(self, position: int) -> int:
        return bisect_right(self._positions, position)

    def _name(self, value: SSAValue) -> str:
        return self._names.get(value, "%?")

    def _amount(self, size: Size | None) -> Amount:
        if size is None:
            return Amount(1, ("?",))
        origins = [self._sizes.origins[unknown] for unknown in size.unknowns]
        names = [
            self._name(o) if isinstance(o, SSAValue) else f"dim({self._name(o[0])},{o[1]})"
            for o in origins
        ]
        return Amount(size.factor, tuple(names))

    def _buffer(self, value: SSAValue, first: int, last: int, storage: str) -> Buffer:
        size, place = self._sizes.bytes(value), source_position(cast(Operation, value.owner))
        first, last = max(self._step(first), 1), max(self._step(last), 1)
        name = self._name(value)
        return Buffer(name, str(value.type), self._amount(size), first, last, storage, place)

    def _writable_globals(self) -> dict[SSAValue, Buffer]:
        found: dict[str, SSAValue] = {}
        for op in self._order.ops:
            if isinstance(op, memref.GetGlobalOp):
                found.setdefault(op.name_.string_value(), op.memref)
        buffers: dict[SSAValue, Buffer] = {}
        for name, value in found.items():
            if (self._function.parent_op(), name) in self._globals:
                buffers[value] = self._buffer(value, 0, self._order.last, "global")
                buffers[value].name = f"@{name}"
        return buffers

    def _allocation(self, lifetime: Lifetime) -> Buffer:
        """It is held until it is freed. With no frees, that is taken to be its last use."""
        op, group = lifetime.buffer.op, lifetime.group
        model, storage = model_of(op), "returned" if group.results else "heap"
        if isinstance(model, AllocationModel) and model.on_stack(op):
            storage = "stack"
        kept = storage == "stack" or (group.escaping and Access.FREE not in group.access)
        last = self._order.last if kept else max(group.end, lifetime.last)
        return self._buffer(lifetime.buffer, self._order.position[op], last, storage)

    def _add_parts(self, buffers: dict[SSAValue, Buffer]) -> None:
        parts = {view: (arena, at) for arena in buffers for view, at in _parts_of(arena).items()}
        if not parts:
            return
        items: dict[SSAValue, list[Item]] = {}
        for lifetime in lifetimes(_PartsAsAllocations(self._function, self._module, set(parts))):
            if (view := lifetime.buffer.op) not in parts:
                continue
            arena, offset = parts[view]
            part = self._buffer(lifetime.buffer, lifetime.first, lifetime.last, "arena")
            part.offset = offset
            buffers[arena].parts.append(part)
            size = self._sizes.bytes(lifetime.buffer)
            if size and size.unknowns and not buffers[arena].size.unknowns:
                part.size = self._amount(self._bounds.bytes_at_most(size, view) or size)
            alignment = natural_alignment(BufferType.of(lifetime.buffer.type).element)
            items.setdefault(arena, []).append(part.item._replace(alignment=alignment))
        for arena, own in items.items():
            whole = buffers[arena]
            if not any(part.size.unknowns or part.offset is None for part in whole.parts):
                unit = self._common_alignment(arena, whole)
                padded = [i._replace(size=round_up(i.size, max(unit, i.alignment))) for i in own]
                whole.most_live, _ = busiest_moment(padded)

    def _common_alignment(self, arena: SSAValue, whole: Buffer) -> int:
        """The greatest alignment that all parts have. A view does not say what it asked for."""
        op = cast(Operation, arena.owner)
        if isinstance(op, memref.GetGlobalOp):
            op = self._globals[self._function.parent_op(), op.name_.string_value()]
        model = model_of(op)
        bits = (model if isinstance(model, AllocationModel) else AllocationModel()).alignment(op)
        bits = (bits or 1) | whole.size.factor
        for part in whole.parts:
            bits |= part.offset or 0
        return bits & -bits

    def _copy(self, op: Operation) -> Copy:
        source = op.operands[0]
        target = op.results[0] if op.results else op.operands[1]
        return Copy(
            self._step(self._order.position[op]),
            self._name(source),
            self._name(target),
            self._amount(self._sizes.bytes(source)),
            self._order.loop_around(op) is not None,
            source_position(op),
        )


def _copies(op: Operation) -> bool:
    return isinstance(model_of(op), CopyModel | CloneModel) and is_buffer(op.operands[0])
