"""Hands out builders for the places where deallocation inserts ops."""

from typing import cast

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.layouts import fits_new_buffer
from xdsl_bufferization.analysis.scopes import MODULES
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Allocator, Flag
from xdsl_bufferization.ir.tree import is_isolated
from xdsl_bufferization.rewriting.clones import alignment_of, build_clone
from xdsl_bufferization.rewriting.free_builder import FreeBuilder, with_mark
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.ownership.nodes import OwnershipRoot


class FreeEditor:
    """With `lower`, it frees and clones with memref ops, and else with bufferization ops."""

    def __init__(self, rewriter: IRRewriter, allocator: Allocator, lower: bool) -> None:
        self.rewriter, self.allocator, self.lower = rewriter, allocator, lower
        self._after: dict[Operation | Block, FreeBuilder] = {}
        self._entries: dict[Block, Block] = {}
        self._constants: dict[tuple[Block, bool], SSAValue] = {}

    def before(self, op: Operation) -> FreeBuilder:
        return _EditorBuilder(self, op, cast(Block, op.parent), op)

    def after(self, place: Operation | Block) -> FreeBuilder:
        """After an op, or a block's arguments. Ops stand in the order in which they are built."""
        if place not in self._after:
            if isinstance(place, Block):
                anchor = place.first_op or cast(Operation, place.parent_op())
                self._after[place] = _EditorBuilder(self, anchor, place, place.first_op)
            else:
                self._after[place] = _EditorBuilder(
                    self, place, cast(Block, place.parent), place.next_op
                )
        return self._after[place]

    def at_start(self, block: Block) -> FreeBuilder:
        """Before all that `block` has by now."""
        anchor = cast(Operation, block.parent_op())
        return FreeBuilder(self.rewriter.builder(anchor, self.allocator), block, block.first_op)

    def free(self, builder: FreeBuilder, buffer: SSAValue, flag: Flag, root: OwnershipRoot) -> None:
        """A free is marked unless a later run would find that it needs no condition."""
        marked = flag is not True or root.flag is not True
        if self.lower or root.group.freed_by:
            builder.free(buffer, flag, marked, root.group.freed_by)
            return
        op = bufferization.DeallocOp([buffer], [builder.value(flag)])
        builder.insert(with_mark(op) if marked else op)

    def clone_unless(
        self, builder: FreeBuilder, buffer: SSAValue, flag: Flag, alignment: int
    ) -> SSAValue:
        if flag is True:
            return buffer
        if flag is not False:
            op, owned, not_owned = builder.branch(flag, [buffer.type], marked=True)
            owned.end_arm(buffer)
            not_owned.end_arm(self.clone_unless(not_owned, buffer, False, alignment))
            return op.results[0]
        if self.lower or not fits_new_buffer(buffer.type):
            return build_clone(builder, buffer, buffer.type, alignment)
        clone = bufferization.CloneOp(buffer)
        if alignment > alignment_of(buffer):
            clone.attributes["alignment"] = IntegerAttr(alignment, i64)
        return builder.insert(clone).results[0]

    def constant(self, block: Block, truth: bool) -> SSAValue:
        """One for each function, or for each isolated region within it."""
        key = (entry := self._entry_above(block), truth)
        if key not in self._constants:
            self._constants[key] = self.at_start(entry).value(truth)
        return self._constants[key]

    def _entry_above(self, block: Block) -> Block:
        if block not in self._entries:
            owner = cast(Operation, block.parent_op())
            is_function = type(owner.parent_op()) in MODULES
            if is_function or is_isolated(owner):
                self._entries[block] = cast(Block, block.parent and block.parent.first_block)
            else:
                self._entries[block] = self._entry_above(cast(Block, owner.parent))
        return self._entries[block]


class _EditorBuilder(FreeBuilder):
    def __init__(
        self, editor: FreeEditor, anchor: Operation, block: Block, next_op: Operation | None
    ) -> None:
        super().__init__(editor.rewriter.builder(anchor, editor.allocator), block, next_op)
        self._editor = editor

    def value(self, flag: Flag) -> SSAValue:
        return self._editor.constant(self.block, flag) if isinstance(flag, bool) else flag
