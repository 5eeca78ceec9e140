"""The one way in which our patterns change IR."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TypeVar, cast

# xDSL has no public way to change many results or arguments in less than quadratic time.
# pyright: reportPrivateUsage=false
from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    Operation,
    OpResult,
    Region,
    SSAValue,
    SSAValues,
)
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import BlockInsertPoint, InsertPoint, Rewriter
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from xdsl_bufferization.analysis.sizes import is_arithmetic
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import ViewModel
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of

_Op = TypeVar("_Op", bound=Operation)


class IRRewriter:
    """Changes IR, and tells the listeners of the walk of each change as it happens.

    They hear of an op right after it comes, moves or changes, and right before it goes. xDSL's
    `PatternRewriter` alone does not do: it cannot move an op or change its results, and replacing
    the producers of one op with many operands takes it quadratic time.
    """

    def __init__(self, walk: PatternRewriter) -> None:
        self._walk = walk

    # Ops

    def builder(self, anchor: Operation, allocator: Allocator | None = None) -> BufferBuilder:
        """Builds ops right before `anchor`."""
        return BufferBuilder(anchor, allocator or Allocator(), self.notify_inserted)

    def insert(self, op: _Op, place: InsertPoint) -> _Op:
        Rewriter.insert_op(op, place)
        self.notify_inserted(op)
        return op

    def move_before(self, anchor: Operation, ops: Sequence[Operation]) -> None:
        """Moves nothing if `ops` already stand there in this order."""
        if all(op.next_op is after for op, after in pairwise([*ops, anchor])):
            return
        for op in ops:
            op.detach()
            block_of(anchor).insert_op_before(op, anchor)
            self.notify_modified(op)

    def replace(self, op: Operation, values: Sequence[SSAValue]) -> None:
        """Erases `op`, and gives its users `values` in place of its results."""
        self._walk.handle_operation_replacement(op, values)
        for old, new in zip(op.results, values, strict=True):
            new.name_hint = new.name_hint or old.name_hint
        self.replace_uses(dict(zip(op.results, values, strict=True)))
        self.erase(op)

    def erase(self, op: Operation) -> None:
        self._walk.erase(op)

    def erase_unused(self, values: Iterable[SSAValue]) -> None:
        """Erases the ops that only served to compute `values`, where those have lost all uses."""
        pending = list(values)
        while pending:
            value = pending.pop()
            if not isinstance(value, OpResult) or (op := value.op).parent is None:
                continue
            if op.regions or any(result.first_use for result in (value, *op.results)):
                continue
            if isinstance(model_of(op), ViewModel) or is_arithmetic(op) or is_trivially_dead(op):
                pending += operands_of(op)
                self.erase(op)

    # Operands, results and attributes

    def set_operand(self, op: Operation, index: int, value: SSAValue) -> None:
        op.operands[index] = value
        self.notify_modified(op)

    def set_operands(self, op: Operation, values: Sequence[SSAValue]) -> None:
        if tuple(values) != tuple(operands_of(op)):
            op.operands = values
            self.notify_modified(op)

    def replace_uses(self, replacements: Mapping[SSAValue, SSAValue]) -> None:
        """Replaces all uses of each key at once, so that an op with many of them changes once."""
        for user in dict.fromkeys(use.operation for old in replacements for use in old.uses):
            self.set_operands(user, [replacements.get(v, v) for v in operands_of(user)])

    def replace_all_uses(self, old: SSAValue, new: SSAValue) -> None:
        self._walk.replace_all_uses_with(old, new)

    def replace_result(self, old: OpResult, new: SSAValue) -> None:
        """Makes the users of `old`, whose op is about to go, use `new`.

        If `new` is an unused result, the two trade places. That takes constant time, where setting
        one operand takes time in the number of the user's operands.
        """
        if type(new) is not OpResult or new.first_use is not None or len(new.op.results) != 1:
            self.replace_all_uses(old, new)
            return
        loser, winner, results = old.op, new.op, list(old.op.results)
        results[old.index] = new
        old.op, old._type, new.op = winner, new.type, loser
        self.set_results(winner, [old])
        self.set_results(loser, results)
        self._notify_users(old)

    def set_results(self, op: Operation, results: Sequence[OpResult]) -> None:
        """Gives `op` these of its results, old or new, in one step."""
        op.results = SSAValues(results)
        for index, result in enumerate(results):
            result.index = index
        self.notify_modified(op)

    def retype(self, value: SSAValue, new_type: Attribute) -> None:
        """Changes a type in place, so that the value keeps its uses, name and location."""
        if value.type != new_type:
            value._type = new_type
            owner = value.owner
            self.notify_modified(owner if isinstance(owner, Operation) else _owner_of(owner))
            self._notify_users(value)

    def set_property(self, op: Operation, name: str, value: Attribute | None) -> None:
        """`None` removes it."""
        self._set_entry(op, op.properties, name, value)

    def set_attribute(self, op: Operation, name: str, value: Attribute | None) -> None:
        """`None` removes it."""
        self._set_entry(op, op.attributes, name, value)

    def _set_entry(
        self, op: Operation, entries: dict[str, Attribute], name: str, value: Attribute | None
    ) -> None:
        if entries.get(name) == value:
            return
        if value is None:
            del entries[name]
        else:
            entries[name] = value
        self.notify_modified(op)

    # Blocks

    def insert_block(self, block: Block, place: BlockInsertPoint) -> None:
        Rewriter.insert_block(block, place)
        self._walk.handle_block_creation(block)
        self.notify_modified(_owner_of(block))
        for op in ops_of(block):
            self.notify_inserted(op)

    def erase_blocks(self, blocks: Sequence[Block]) -> None:
        """They may use each other's values, and branch to each other."""
        ops = [op for block in blocks for op in ops_of(block)]
        for op in ops:
            self._walk.erase(op, safe_erase=False)
        for block in blocks:
            owner = _owner_of(block)
            cast(Region, block.parent).detach_block(block)
            self.notify_modified(owner)

    def set_arguments(self, block: Block, arguments: Sequence[BlockArgument]) -> None:
        """Gives `block` these of its arguments, old or new, in one step."""
        block._args = tuple(arguments)
        for index, argument in enumerate(arguments):
            argument.index = index
        self.notify_modified(_owner_of(block))

    def set_successor(self, op: Operation, index: int, block: Block) -> None:
        op.successors[index] = block
        self.notify_modified(op)

    # For changes that are made in another way

    def notify_inserted(self, op: Operation) -> None:
        self._walk.has_done_action = True
        self._walk.handle_operation_insertion(op)

    def notify_modified(self, op: Operation) -> None:
        # An op that has gone must not come back onto the worklist of the walk.
        if op.parent is not None:
            self._walk.notify_op_modified(op)

    def _notify_users(self, value: SSAValue) -> None:
        for use in value.uses:
            self.notify_modified(use.operation)


def _owner_of(block: Block) -> Operation:
    return cast(Operation, block.parent_op())
