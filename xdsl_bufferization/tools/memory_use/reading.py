"""Reads the buffers, copies and loops of each function from the IR."""

from bisect import bisect_right
from collections.abc import Container
from io import StringIO
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.printer import Printer
from xdsl.utils.hints import isa

from xdsl_bufferization.analysis.aliases import ModuleAliases
from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.calling_convention import argument_attribute
from xdsl_bufferization.analysis.calling_convention.arenas import ARENA_ALIGNMENT, arena_arguments
from xdsl_bufferization.analysis.lifetimes import Lifetime, Lifetimes
from xdsl_bufferization.analysis.scopes import has_body
from xdsl_bufferization.analysis.size_bounds import SizeBounds
from xdsl_bufferization.analysis.sizes import Size, Sizes, natural_alignment
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces.control import LoopModel
from xdsl_bufferization.interfaces.data import (
    Access,
    AllocationModel,
    CloneModel,
    CopyModel,
    GlobalModel,
)
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.errors import op_name, source_position
from xdsl_bufferization.ir.nesting import refuse_deep_nesting, room_to_recurse
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.tools.memory_use.arenas import arena_parts, most_live
from xdsl_bufferization.tools.memory_use.records import Amount, Buffer, Copy, MemoryUse


def memory_use(module: ModuleOp) -> list[MemoryUse]:
    refuse_deep_nesting(module)
    with room_to_recurse():
        printer = _NamingPrinter()
        printer.print_op(module)
        aliases = ModuleAliases(CallGraph.of(module))
        functions = [op for op in aliases.calls.functions if has_body(op)]
        globals_ = {
            (op.parent_op(), op.sym_name.data): op
            for op in module.walk()
            if isinstance(op, memref.GlobalOp) and op.constant is None
        }
        return [_FunctionReader(op, aliases, printer.names, globals_).read() for op in functions]


class _NamingPrinter(Printer):
    """Learns the names that values have when the module is printed."""

    def __init__(self) -> None:
        super().__init__(stream=StringIO())
        self.names: dict[SSAValue, str] = {}

    def print_ssa_value(self, value: SSAValue) -> str:
        name = super().print_ssa_value(value)
        self.names[value] = f"%{name}"
        return name


class _FunctionReader:
    def __init__(
        self,
        function: func.FuncOp,
        module: ModuleAliases,
        names: dict[SSAValue, str],
        globals_: dict[tuple[Operation | None, str], memref.GlobalOp],
    ) -> None:
        self._function, self._module, self._names = function, module, names
        self._globals = globals_
        self._arguments = function.body.blocks[0].args
        self._aliases = module.of(function)
        self._order = order = self._aliases.order
        self._lifetimes = Lifetimes(self._aliases)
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
        buffers = self._writable_globals() | self._arena_arguments()
        made = sorted(
            self._lifetimes.of_new_buffers(), key=lambda one: self._order.position[one.buffer.op]
        )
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
        name, written = self._function.sym_name.data, self._written_arguments(buffers)
        return MemoryUse(name, steps, [*buffers.values()], copies, loops, written)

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
        maker = value.op if isinstance(value, OpResult) else self._function
        size, place = self._sizes.bytes(value), source_position(maker)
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
        kept = storage == "stack" or (not group.is_in_sight and Access.FREE not in group.access)
        last = (
            self._order.last
            if kept
            else max(self._lifetimes.last_needed(lifetime.buffer), lifetime.last)
        )
        return self._buffer(lifetime.buffer, self._order.position[op], last, storage)

    def _arena_arguments(self) -> dict[SSAValue, Buffer]:
        buffers: dict[SSAValue, Buffer] = {}
        for argument, size in arena_arguments(self._function):
            buffers[argument] = self._buffer(argument, 0, self._order.last, "argument")
            if size is not None:
                buffers[argument].size = Amount(size)
        return buffers

    def _written_arguments(self, arenas: Container[SSAValue]) -> dict[int, str]:
        # Whoever keeps a buffer may write it later.
        writes = Access.WRITE | Access.CAPTURE
        written = self._aliases.reaching(lambda use: bool(use.access & writes))
        arguments = [one for one in self._arguments if one in written and one not in arenas]
        return {argument.index: self._name(argument) for argument in arguments}

    def _add_parts(self, buffers: dict[SSAValue, Buffer]) -> None:
        alignments: dict[SSAValue, list[int]] = {}
        for arena, offset, lifetime in arena_parts(self._function, self._module, buffers):
            view = lifetime.buffer
            part = self._buffer(view, lifetime.first, lifetime.last, "arena")
            part.offset = offset
            size = self._sizes.bytes(view)
            if size and size.unknowns and not buffers[arena].size.unknowns:
                # A dynamic part of a static arena takes the room for its greatest size.
                part.size = self._amount(self._bounds.bytes_at_most(size, view.op) or size)
            buffers[arena].parts.append(part)
            element = BufferType.of(view.type).element
            alignments.setdefault(arena, []).append(natural_alignment(element))
        for arena, of_parts in alignments.items():
            whole = buffers[arena]
            if not any(part.size.unknowns or part.offset is None for part in whole.parts):
                whole.most_live = most_live(whole, self._alignment(arena), of_parts)

    def _alignment(self, arena: SSAValue) -> int:
        if isinstance(arena, BlockArgument):
            mark = argument_attribute(self._function, arena.index, ARENA_ALIGNMENT)
            return mark.value.data if isa(mark, IntegerAttr) else 1
        op = cast(Operation, arena.owner)
        if isinstance(op, memref.GetGlobalOp):
            op = self._globals[self._function.parent_op(), op.name_.string_value()]
        model = model_of(op)
        return (model if isinstance(model, AllocationModel) else AllocationModel()).alignment(
            op
        ) or 1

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
