"""The forward sweep: replaces values by simpler or earlier ones, and leaves the ops to die.

Invariant: when an op is visited, the definitions of its operands are already folded.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import cast

from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, IntegerType
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.layouts import can_cast
from xdsl_bufferization.analysis.sizes import is_arithmetic
from xdsl_bufferization.dialects import arith, memref, scf
from xdsl_bufferization.dialects.linalg.structured import STRUCTURED_OPS
from xdsl_bufferization.interfaces import (
    BranchModel,
    BufferType,
    CopyModel,
    Jump,
    RegionModel,
    ViewModel,
)
from xdsl_bufferization.interfaces.slices import Index, constant_of
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.control_flow import Dominators
from xdsl_bufferization.ir.raw import operands_of, ops_of, successors_of
from xdsl_bufferization.ir.tree import is_isolated
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.clean_up.dimensions import Dimensions
from xdsl_bufferization.stages.clean_up.region_values import unchanged

_TAKE_ANY_SHAPE = frozenset[type](
    (memref.LoadOp, memref.StoreOp, memref.DimOp, memref.RankOp, memref.DeallocOp)
)
_TAKE_ANY_LAYOUT = frozenset[type](STRUCTURED_OPS)
_REPEATABLE = frozenset[type]((arith.ConstantOp, memref.GetGlobalOp, memref.DimOp))
_CAST_CHAIN_LIMIT = 4
_FEW_OPERANDS = 32


class Folder:
    """Folds the ops of one function, each after those that dominate it."""

    def __init__(self, rewriter: IRRewriter) -> None:
        self._rewriter = rewriter
        self._postponed: dict[Operation, dict[SSAValue, SSAValue]] = {}
        self._dimensions = Dimensions(rewriter)
        self._folds = _FOLDS | {
            memref.DimOp: self._dimensions.fold,
            memref.CastOp: partial(_fold_cast, rewriter),
        }
        self._earlier: dict[Hashable, Operation] = {}
        self._open: dict[Region | None, tuple[Block, Dominators | None]] = {}
        """For each region being visited, the block that the visit is in."""

    def fold_region(self, region: Region) -> None:
        dominators = None if region.first_block is region.last_block else Dominators(region)
        for block in region.blocks if dominators is None else dominators.blocks:
            self._open[region] = block, dominators
            self._fold_ops(ops_of(block))
        self._open.pop(region, None)
        if dominators is not None and (jumps := _branches(dominators.blocks)):
            self._refold(self._dimensions.learn(jumps, None))
        if not self._open:
            for op in list(self._postponed):
                self._catch_up(op)

    def _replace(self, replacements: dict[SSAValue, SSAValue]) -> None:
        """Setting one operand copies them all, so an op with many takes its changes at once."""
        for old, new in replacements.items():
            for use in list(old.uses):
                if len(operands_of(use.operation)) > _FEW_OPERANDS:
                    self._postponed.setdefault(use.operation, {})[old] = new
                else:
                    self._rewriter.set_operand(use.operation, use.index, new)

    def _catch_up(self, op: Operation) -> None:
        changes = self._postponed.pop(op)
        self._rewriter.set_operands(op, [changes.get(value, value) for value in operands_of(op)])

    def _fold_ops(self, ops: list[Operation]) -> None:
        for op in ops:
            if op in self._postponed:
                self._catch_up(op)
            if (fold := self._folds.get(type(op))) and (simpler := fold(op)) is not None:
                if isinstance(simpler, int):
                    simpler = self._constant(simpler, op)
                self._replace({op.results[0]: simpler})
                continue
            if type(op) in _REPEATABLE or is_arithmetic(op):
                self._reuse_earlier(op)
            elif isinstance(model := model_of(op), ViewModel):
                if _may_share(op):
                    self._reuse_earlier(op)
            elif isinstance(model, RegionModel):
                self._fold_regions(op, model)
            elif isinstance(model, CopyModel):
                _drop_self_copy(op, self._rewriter)

    def _constant(self, number: int, replaced: Operation) -> SSAValue:
        type_ = cast(IntegerType, replaced.results[0].type)
        constant = arith.ConstantOp(IntegerAttr(number, type_))
        self._rewriter.builder(replaced).insert(constant)
        self._reuse_earlier(constant)
        return self._earlier[_key(constant)].results[0]

    def _fold_regions(self, op: Operation, model: RegionModel) -> None:
        if type(op) is scf.IfOp and (condition := constant_of(operands_of(op)[0])) is not None:
            # An op that goes away with the other branch must not be changed later.
            if self._postponed:
                for inner in filter(self._postponed.__contains__, list(op.walk())):
                    self._catch_up(inner)
            self._fold_ops(_inline(op, op.regions[0 if condition else 1], self._rewriter))
            return
        if is_isolated(op):
            for region in op.regions:
                Folder(self._rewriter).fold_region(region)
            return
        jumps = model.jumps(op)
        if carries := any(jump.receivers for jump in jumps):
            self._replace(unchanged(op, jumps))
        for region in op.regions:
            self.fold_region(region)
        if carries:
            self._replace(unchanged(op, jumps))
            self._refold(self._dimensions.learn(jumps, op))

    def _refold(self, dims: list[Operation]) -> None:
        for dim in dims:
            if (size := self._dimensions.fold(dim)) is not None:
                self._replace({dim.results[0]: self._rewriter.builder(dim).index(size)})

    def _reuse_earlier(self, op: Operation) -> None:
        if op.attributes or (key := _key(op)) is None:
            return
        earlier = self._earlier.setdefault(key, op)
        if earlier is op:
            return
        home = cast(Block, earlier.parent)
        here, dominators = self._open.get(home.parent, (None, None))
        visible = here is home or (here and dominators and dominators.dominates(home, here))
        if visible and earlier.result_types == op.result_types:
            self._replace(dict(zip(op.results, earlier.results, strict=True)))
        else:
            self._earlier[key] = op


def _branches(blocks: list[Block]) -> list[Jump]:
    """All jumps between `blocks`, or none if some are not known."""
    jumps: list[Jump] = []
    for block in blocks:
        if (end := block.last_op) is not None and successors_of(end):
            if not isinstance(model := model_of(end), BranchModel):
                return []
            jumps += model.jumps(end)
    return jumps


def _may_share(view: Operation) -> bool:
    """Each `memref.view` of an arena stands for a buffer of its own in reports, and an op such as
    `memref.reshape` reads its sizes from memory that may change.
    """
    reads_memory = any(map(is_buffer, operands_of(view)[1:]))
    return not (type(view) is memref.ViewOp or view.regions or reads_memory)


def _key(op: Operation) -> Hashable:
    """Ops with the same key and the same result types give the same results."""
    if type(op) is not arith.ConstantOp:
        cast_to = op.results[0].type if type(op) is memref.CastOp else None
        return type(op), cast_to, *operands_of(op), *op.properties.items()
    value = op.properties["value"]
    if type(value) is IntegerAttr:
        number, type_ = value.value.data, value.type
        return number, None if type(type_) is IndexType else type_
    # The text tells 0.0 from -0.0. A NaN may have any bits.
    if type(value) is FloatAttr and (text := repr(value.value.data)) != "nan":
        return text, op.results[0].type
    return None


def _inline(op: Operation, taken: Region, rewriter: IRRewriter) -> list[Operation]:
    """Replaces `op` by the ops of one region, and returns these."""
    body = ops_of(taken.block) if taken.first_block else []
    if body:
        rewriter.replace_uses(dict(zip(op.results, operands_of(body.pop()), strict=True)))
    rewriter.move_before(op, body)
    rewriter.erase(op)
    return body


def _drop_self_copy(op: Operation, rewriter: IRRewriter) -> None:
    source, target = operands_of(op)[:2]
    if not op.results and _uncast(source) is _uncast(target):
        rewriter.erase(op)


def _uncast(buffer: SSAValue) -> SSAValue:
    for _ in range(_CAST_CHAIN_LIMIT):
        if type(op := buffer.owner) is not memref.CastOp:
            break
        buffer = operands_of(op)[0]
    return buffer


def _fold_cast(rewriter: IRRewriter, op: Operation) -> SSAValue | None:
    (source,), (result,) = operands_of(op), op.results
    origin, new = _uncast(source), BufferType.of(result.type)
    for same in (origin, source):
        if same.type == result.type:
            return same
    if origin is not source and can_cast(origin.type, result.type):
        source = origin
        rewriter.set_operands(op, [source])
    old = BufferType.of(source.type)
    if not (old.ranked and new.ranked and old.fits(new)):
        return None
    if all(size in (known, None) for known, size in zip(old.shape, new.shape, strict=True)):
        for use in list(result.uses):
            user = type(use.operation)
            stored = user is memref.StoreOp and use.index == 0
            if (user in _TAKE_ANY_SHAPE and not stored) or (
                (user in _TAKE_ANY_LAYOUT or _is_plain_copy(use.operation))
                and _keeps_shapes_equal(use.operation, old, new)
            ):
                rewriter.set_operand(use.operation, use.index, source)
    return None


def _is_plain_copy(op: Operation) -> bool:
    """Whether it copies between buffers of any layout, and has no other operand."""
    model = model_of(op)
    is_copy = isinstance(model, CopyModel) and not model.dense_operands(op)
    return is_copy and list(map(is_buffer, operands_of(op))) == [True, True]


def _keeps_shapes_equal(user: Operation, old: BufferType, new: BufferType) -> bool:
    """Sizes that become static must not contradict those of the other operands."""
    if old.shape == new.shape:
        return True
    others = (BufferType.of(value.type).with_any_layout().memref() for value in operands_of(user))
    source = old.with_any_layout().memref()
    return _is_plain_copy(user) and all(can_cast(source, other) for other in others)


def _fold_select(op: Operation) -> SSAValue | None:
    condition, yes, no = operands_of(op)
    if (constant := constant_of(condition)) is not None:
        return yes if constant else no
    return yes if yes is no else None


def _fold_logic(op: Operation) -> Index | None:
    """`and`, `or` and `xor` of flags."""
    a, b = operands_of(op)
    if type(a.type) is not IntegerType or a.type.bitwidth != 1:
        return None
    if a is b or (constant_of(a) and constant_of(b)):
        return 0 if type(op) is arith.XOrIOp else a
    for flag, other in ((a, b), (b, a)):
        if (constant := constant_of(flag)) is None:
            continue
        if bool(constant) == (type(op) is arith.AndIOp):
            return other
        if type(op) is not arith.XOrIOp:
            return flag
    return None


_FOLDS: dict[type, Callable[[Operation], Index | None]] = {
    arith.SelectOp: _fold_select,
    arith.AndIOp: _fold_logic,
    arith.OrIOp: _fold_logic,
    arith.XOrIOp: _fold_logic,
}
