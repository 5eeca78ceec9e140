"""Hands out the builders for one function, and notes whether any of them is used."""

from typing import TypeVar, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.traits import IsolatedFromAbove

from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Allocator, Flag
from xdsl_bufferization.transforms.deallocation.builder import FreeBuilder, mark
from xdsl_bufferization.transforms.deallocation.clones import build_clone
from xdsl_bufferization.transforms.layouts import fits_new_buffer

_Op = TypeVar("_Op", bound=Operation)


class Editor:
    """With `lower`, it frees and clones with memref ops, and else with bufferization ops."""

    def __init__(self, allocator: Allocator, lower: bool) -> None:
        self.allocator, self.lower = allocator, lower
        self.changed = False
        self._after: dict[Operation | Block, FreeBuilder] = {}
        self._entries: dict[Block, Block] = {}
        self._constants: dict[tuple[Block, bool], SSAValue] = {}

    def before(self, op: Operation) -> FreeBuilder:
        return _Builder(self, op, cast(Block, op.parent), op)

    def after(self, place: Operation | Block) -> FreeBuilder:
        """After an op, or a block's arguments. Ops stand in the order in which they are built."""
        if place not in self._after:
            if isinstance(place, Block):
                anchor = place.first_op or cast(Operation, place.parent_op())
                self._after[place] = _Builder(self, anchor, place, place.first_op)
            else:
                self._after[place] = _Builder(self, place, cast(Block, place.parent), place.next_op)
        return self._after[place]

    def free(self, builder: FreeBuilder, buffer: SSAValue, flag: Flag, foreseen: bool) -> None:
        """A free is marked unless the analysis has `foreseen` that it needs no condition."""
        marked = flag is not True or not foreseen
        if self.lower:
            builder.free(buffer, flag, marked)
            return
        op = builder.insert(bufferization.DeallocOp([buffer], [builder.value(flag)]))
        if marked:
            mark(op)

    def clone_unless(self, builder: FreeBuilder, buffer: SSAValue, flag: Flag) -> SSAValue:
        if flag is True:
            return buffer
        if flag is not False:
            op, owned, not_owned = builder.branch(flag, [buffer.type], marked=True)
            owned.end_arm(buffer)
            not_owned.end_arm(self.clone_unless(not_owned, buffer, False))
            return op.results[0]
        if self.lower or not fits_new_buffer(buffer.type):
            return build_clone(builder, buffer, buffer.type)
        return builder.insert(bufferization.CloneOp(buffer)).results[0]

    def constant(self, block: Block, truth: bool) -> SSAValue:
        """One for each function, or for each isolated region within it."""
        key = (entry := self._entry_above(block), truth)
        if key not in self._constants:
            anchor = cast(Operation, entry.parent_op())
            builder = FreeBuilder(anchor, self.allocator, entry, entry.first_op)
            self._constants[key] = builder.value(truth)
        return self._constants[key]

    def _entry_above(self, block: Block) -> Block:
        if block not in self._entries:
            owner = cast(Operation, block.parent_op())
            is_function = type(owner.parent_op()) is ModuleOp
            if is_function or owner.has_trait(IsolatedFromAbove, value_if_unregistered=False):
                self._entries[block] = cast(Block, block.parent and block.parent.first_block)
            else:
                self._entries[block] = self._entry_above(cast(Block, owner.parent))
        return self._entries[block]


class _Builder(FreeBuilder):
    def __init__(
        self, editor: Editor, anchor: Operation, block: Block, next_op: Operation | None
    ) -> None:
        super().__init__(anchor, editor.allocator, block, next_op)
        self._editor = editor

    def insert(self, op: _Op) -> _Op:
        self._editor.changed = True
        return super().insert(op)

    def value(self, flag: Flag) -> SSAValue:
        return self._editor.constant(self.block, flag) if isinstance(flag, bool) else flag
