"""The backward sweep: erases ops that nothing needs, and buffers that nothing reads."""

from typing import cast

from xdsl.ir import Block, Operation, Region, Use
from xdsl.transforms.dead_code_elimination import would_be_trivially_dead

from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS
from xdsl_bufferization.interfaces import (
    AllocationModel,
    CopyModel,
    DestinationModel,
    FreeModel,
    LoopModel,
    RegionModel,
    ViewModel,
)
from xdsl_bufferization.ir.control_flow import reachable_blocks
from xdsl_bufferization.ir.raw import operands_of, ops_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.clean_up.region_values import drop_unused

_STRUCTURED = frozenset[type](STRUCTURED_OPS)
_ONLY_COMPUTE = frozenset(("arith", "math"))
_TRUSTED_TRAITS = frozenset(("affine", "complex", "index", "tensor", "vector"))
_ONLY_LOOK = frozenset(
    {
        "affine.apply", "affine.load", "affine.max", "affine.min", "linalg.index", "memref.dim",
        "memref.extract_aligned_pointer_as_index", "memref.get_global", "memref.load",
        "memref.rank", "vector.load", "vector.transfer_read",
    }
)  # fmt: skip
_STORES = frozenset(("memref.store", "affine.store", "vector.store", "vector.transfer_write"))
"""Ops that only write their second operand."""
_ALWAYS_END = frozenset(
    ("scf.if", "scf.for", "scf.index_switch", "scf.execute_region", "scf.parallel", "affine.for",
     "affine.if", "vector.mask")
)  # fmt: skip
"""These go once they are empty. MLIR 22's conversions do not end on an empty `vector.mask`."""


class DeadCode:
    """Erases the dead code of one function."""

    def __init__(self, rewriter: IRRewriter) -> None:
        self._rewriter = rewriter
        self._blocks: set[Block | None] = set()
        """Those that have been swept. Ops elsewhere may be a part of some unknown op."""
        self._recheck: list[Operation] = []
        self._searches: dict[Operation, tuple[list[Use], dict[Operation, None]]] = {}
        """For an allocation, the uses not yet looked at, and the ops that would go with it."""
        self._waiting: dict[Operation, list[Operation]] = {}
        """For an op that needs a buffer, the allocations whose search stopped at it."""

    def sweep(self, region: Region) -> None:
        for block in reversed(reachable_blocks(region)):
            self._blocks.add(block)
            for op in reversed(ops_of(block)):
                if op.parent is None:
                    continue
                if op.regions and isinstance(model := model_of(op), RegionModel):
                    self._sweep_regions(op, model)
                self._check(op)
                while self._recheck:
                    if (other := self._recheck.pop()).parent in self._blocks:
                        self._check(other)

    def _sweep_regions(self, op: Operation, model: RegionModel) -> None:
        # Only of loops and stock ops is it known that they verify with fewer values.
        resizable = isinstance(model, LoopModel) or op.dialect_name() in ("scf", "affine")
        if resizable:
            drop_unused(model.jumps(op), self._rewriter)
        for region in reversed(op.regions):
            self.sweep(region)
        if resizable and op.parent is not None:
            jumps = model.jumps(op)
            yielded = [value for jump in jumps if jump.op is not op for value in jump.values]
            drop_unused(jumps, self._rewriter)
            self._recheck += [v.owner for v in yielded if isinstance(v.owner, Operation)]

    def _check(self, op: Operation) -> None:
        if op.parent is None:
            return
        if not op.results:
            if op.name in _ALWAYS_END and all(map(_is_empty, op.regions)):
                self._erase(op)
        elif isinstance(model_of(op), AllocationModel):
            self._erase_if_never_read(op)
        elif all(result.first_use is None for result in op.results) and _has_no_effect(op):
            self._erase(op)

    def _erase(self, op: Operation) -> None:
        block = cast(Block, op.parent)
        for inner in op.walk():
            owners = (value.owner for value in operands_of(inner))
            self._recheck += [owner for owner in owners if isinstance(owner, Operation)]
            self._recheck += self._waiting.pop(inner, ())
        # The ops within it keep their parents, and must not be checked again.
        if op.regions:
            self._blocks.difference_update(op.walk_blocks())
        self._rewriter.erase(op)
        if block.first_op is block.last_op and (holder := block.parent_op()) is not None:
            self._recheck.append(holder)

    def _erase_if_never_read(self, allocation: Operation) -> None:
        """The search goes on where it last stopped, so each use is looked at about once."""
        if allocation not in self._searches:
            self._searches[allocation] = list(allocation.results[0].uses), {allocation: None}
        pending, doomed = self._searches[allocation]
        while pending:
            use = pending[-1]
            user = use.operation
            if user.parent is not None:
                is_view = use.index == 0 and _is_plain_view(user)
                if user.parent not in self._blocks or not (is_view or _only_writes(use)):
                    self._waiting.setdefault(user, []).append(allocation)
                    return
                doomed[user] = None
            pending.pop()
            if user.parent is not None and user.results:
                pending += user.results[0].uses
        # Writers go first, and then each view before its source.
        views = [op for op in reversed(doomed) if op.results]
        for op in [op for op in doomed if not op.results] + views:
            if op.parent is not None:
                self._erase(op)


def _is_empty(region: Region) -> bool:
    block = region.first_block
    return block is None or (
        block is region.last_block
        and block.first_op is block.last_op
        and (block.last_op is None or not operands_of(block.last_op))
    )


def _is_plain_view(op: Operation) -> bool:
    return len(op.results) == 1 and isinstance(model_of(op), ViewModel)


def _has_no_effect(op: Operation) -> bool:
    if op.name in _ONLY_LOOK or isinstance(model_of(op), ViewModel):
        return True
    dialect = op.dialect_name()
    return dialect in _ONLY_COMPUTE or (
        dialect in _TRUSTED_TRAITS and not op.regions and would_be_trivially_dead(op)
    )


def _only_writes(use: Use) -> bool:
    """Whether the user changes nothing but the buffer that it gets through `use`."""
    op = use.operation
    if op.results:
        return False
    if op.name in _STORES:
        return use.index == 1
    model = model_of(op)
    if isinstance(model, FreeModel):
        return use.index == 0
    if not isinstance(model, DestinationModel):
        return False
    written = model.destinations(op)
    if len(written) != 1 or operands_of(op)[written[0]] is not operands_of(op)[use.index]:
        return False
    if type(op) in _STRUCTURED:
        return all(map(_has_no_effect, ops_of(op.regions[0].block)[:-1]))
    return isinstance(model, CopyModel)
