"""What `canonicalize` does with `to_tensor` and `to_buffer`.

    %t = bufferization.to_tensor %m
    %b = bufferization.to_buffer %t         becomes
    %v = memref.load %b[%i]                             %v = memref.load %m[%i]

`%b` holds what `%m` held at the `to_tensor`. So the two are the same only if neither changes from
there to the last use of `%b`. `canonicalize` changes the IR under any analysis, so this looks at
the ops in between, and leaves the pair where it cannot tell. `one-shot-bufferize` then decides.
"""

from collections.abc import Iterator
from itertools import islice, takewhile

from xdsl.dialects import func, memref
from xdsl.dialects.bufferization import ToBufferOp, ToTensorOp
from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.traits import (
    HasCanonicalizationPatternsTrait,
    IsolatedFromAbove,
    IsTerminator,
    MemoryEffectKind,
    RecursiveMemoryEffect,
    get_effects,
)
from xdsl.utils.hints import isa

from xdsl_bufferization.compat.memref_types import memory_space_of
from xdsl_bufferization.dialects._checks import AnyMemRef
from xdsl_bufferization.ir.tree import ancestors

# A pair whose uses span more ops than this stays, so that many pairs take linear time.
_MOST_OPS = 500
_PLAIN_DIALECTS = frozenset(
    ("affine", "arith", "bufferization", "linalg", "memref", "scf", "tensor", "vector")
)
_KEEP_THEIR_FIRST_OPERAND = frozenset(
    ("affine.store", "memref.extract_aligned_pointer_as_index", "memref.store")
)


class BoundaryFolds(HasCanonicalizationPatternsTrait):
    @classmethod
    def get_canonicalization_patterns(cls) -> tuple[RewritePattern, ...]:
        return (EraseUnusedBoundary(), FoldToBufferOfToTensor())


class EraseUnusedBoundary(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ToTensorOp | ToBufferOp, rewriter: PatternRewriter) -> None:
        if op.results[0].first_use is None:
            rewriter.erase(op)


class FoldToBufferOfToTensor(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ToBufferOp, rewriter: PatternRewriter) -> None:
        if not isinstance(to_tensor := op.tensor.owner, ToTensorOp):
            return
        source, wanted = to_tensor.memref, op.memref.type
        if source.type != wanted and not _only_forgets_layout(source.type, wanted):
            return
        if not _BoundaryPair(to_tensor, op).is_same_buffer():
            return
        if source.type == wanted:
            rewriter.replace(op, [], [source])
        else:
            rewriter.replace(op, memref.CastOp(operands=[source], result_types=[wanted]))


def _only_forgets_layout(source: Attribute, target: Attribute) -> bool:
    return (
        isa(source, MemRefType)
        and isa(target, MemRefType)
        and isinstance(source.layout, NoneAttr | StridedLayoutAttr)
        and target.layout == StridedLayoutAttr([None] * target.get_num_dims(), None)
        and memory_space_of(source) == memory_space_of(target)
    )


class _BoundaryPair:
    def __init__(self, to_tensor: ToTensorOp, to_buffer: ToBufferOp) -> None:
        self._to_tensor, self._to_buffer = to_tensor, to_buffer
        self._takes_over = (
            to_tensor.writable is not None
            and to_tensor.restrict is not None
            and to_tensor.parent is to_buffer.parent
        )
        """The source was given up to the tensor, so the result may be written and handed on."""

    def is_same_buffer(self) -> bool:
        # Another user of a writable tensor may be bufferized to a write of the source.
        if self._to_tensor.writable is not None and not self._to_tensor.tensor.has_one_use():
            return False
        views = _views_of(self._to_buffer.memref)
        if len(views) > _MOST_OPS:
            return False
        ends = [self._end_of_use(use.operation, use.index) for view in views for use in view.uses]
        pending = {end for end in ends if end is not None}
        if None in ends:
            return False
        for op, is_end_of in islice(_ops_after(self._to_tensor), _MOST_OPS):
            if self._may_change_either(op, views):
                return False
            pending.discard(is_end_of)
            if not pending:
                return True
        return False

    def _end_of_use(self, user: Operation, index: int) -> Operation | None:
        """The op in the block of the `to_tensor` by whose end `user` is done with its operand."""
        block = self._to_tensor.parent
        if block is None or (ancestor := block.find_ancestor_op_in_block(user)) is None:
            return None
        if user.successors or (index == 0 and user.name in _KEEP_THEIR_FIRST_OPERAND):
            return None
        if user.has_trait(IsTerminator, value_if_unregistered=user.next_op is None):
            # Beyond an isolated op, nobody who gave up the source expects it to stay as it was.
            parent = user.parent_op()
            leaves = user is ancestor and parent is not None and parent.has_trait(IsolatedFromAbove)
            return user if leaves and self._takes_over else None
        # A loop or a choice mixes the buffer with others. A free or a tensor tells it from a copy.
        is_view = not user.regions and sum(map(_is_buffer, user.operands)) == 1
        if any(map(_is_buffer, user.results)) and not is_view:
            return None
        if isinstance(user, ToTensorOp) or _has_effect(user, MemoryEffectKind.FREE):
            return None
        around = takewhile(lambda op: op is not block.parent_op(), ancestors(user))
        return ancestor if all(map(_is_plain, (user, *around))) else block.last_op

    def _may_change_either(self, op: Operation, views: dict[SSAValue, None]) -> bool:
        """Whether `op` itself, without the ops in its regions, may write the source or `views`."""
        if isinstance(op, ToTensorOp) and op.writable is None:
            return False
        if _is_plain(op) and op.has_trait(RecursiveMemoryEffect):
            return False
        if isinstance(op, func.ReturnOp):
            return False
        is_known = get_effects(op) is not None
        if is_known and not _has_effect(op, MemoryEffectKind.WRITE, MemoryEffectKind.FREE):
            return False
        # A callee may name a global. Any other op reaches a `restrict` buffer only if it gets it.
        is_private = self._to_tensor.restrict is not None and op.dialect_name() != "func"
        if not _is_plain(op) and not is_private:
            return True
        for operand in filter(_is_buffer, op.operands):
            if operand not in views:
                if not _are_distinct(operand, self._to_tensor.memref):
                    return True
            elif self._to_buffer.read_only is None and not self._takes_over:
                return True
        return False


def _ops_after(start: Operation) -> Iterator[tuple[Operation, Operation | None]]:
    """The rest of the block, inner ops first. Each op of the block itself also comes second."""
    outer = start.next_op
    while outer is not None:
        for op in outer.walk(region_first=True):
            yield op, (outer if op is outer else None)
        outer = outer.next_op


def _views_of(buffer: SSAValue) -> dict[SSAValue, None]:
    """`buffer` and every buffer that an op makes from one of these, up to the limit."""
    views, pending = {buffer: None}, [buffer]
    while pending and len(views) <= _MOST_OPS:
        for use in pending.pop().uses:
            new = [r for r in use.operation.results if _is_buffer(r) and r not in views]
            views.update(dict.fromkeys(new))
            pending += new
    return views


def _are_distinct(a: SSAValue, b: SSAValue) -> bool:
    """Whether one is a new allocation, and the other is another or an argument of the function."""

    def is_allocation(value: SSAValue) -> bool:
        return isinstance(value, OpResult) and isinstance(
            value.op, memref.AllocOp | memref.AllocaOp
        )

    def is_argument(value: SSAValue) -> bool:
        block = value.owner
        is_entry = isinstance(block, Block) and block.prev_block is None
        return is_entry and isinstance(block.parent_op(), func.FuncOp)

    if is_allocation(a):
        return a is not b and (is_allocation(b) or is_argument(b))
    return is_allocation(b) and is_argument(a)


def _is_plain(op: Operation) -> bool:
    """Whether it reaches no memory but that of its operands, and is done with it when it ends."""
    return op.dialect_name() in _PLAIN_DIALECTS and op.name != "memref.dma_start"


def _has_effect(op: Operation, *kinds: MemoryEffectKind) -> bool:
    return any(effect.kind in kinds for effect in get_effects(op) or ())


def _is_buffer(value: SSAValue) -> bool:
    return isinstance(value.type, AnyMemRef)
