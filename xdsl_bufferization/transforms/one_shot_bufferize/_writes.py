"""Decides whether one write may be in place.

Invariant: when a tensor is defined, all its reads, also those through views, are entered in the
pool of its memory with the last position at which they can happen. So a write is safe if no
read at or after its position overlaps it. A pool drops the reads that the sweep has passed, and
a write looks at a bounded number of the others, so the whole sweep is linear.

Where a read is in the way, either the destination *moves* to a new buffer, or the smaller tensor
that is read is *rescued* into one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.control_flow import successors
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.ir_tree import ancestor_in, block_of
from xdsl_bufferization.compat.raw_ir import operands_of
from xdsl_bufferization.dialects import tensor
from xdsl_bufferization.interfaces import Access, BufferType, DestinationModel, ViewModel
from xdsl_bufferization.interfaces.types import product
from xdsl_bufferization.models.tensor import InsertSliceModel
from xdsl_bufferization.models.views import CastModel
from xdsl_bufferization.transforms.one_shot_bufferize._memory import (
    UNDEFINED,
    Held,
    Place,
    Pool,
    Read,
    separate,
)
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Cause, Move, Plan, Slot
from xdsl_bufferization.transforms.one_shot_bufferize._program import Program

_MOST_READS = 64
"""A write gives up, and copies, rather than look at more pending reads than this."""
_MOST_RESCUES = 8
"""How many tensors are rescued for one write, and through how many views each is looked for."""


class Tensors:
    """Tracks where each tensor is held, as a sweep goes through the function in order."""

    def __init__(self, program: Program, accesses: Callable[[Operation], Sequence[Access]]) -> None:
        self.program, self.order, self.options = program, program.order, program.options
        self.plan = Plan()
        self.position = 0
        """How far the sweep is."""
        self.seen_as: dict[Slot, Held] = {}
        """Operands that their op sees elsewhere than their value is held."""
        self.spoiled: dict[Slot, Cause] = {}
        """Destinations ahead of the sweep whose memory was taken, and that must be made again."""
        self.settled: set[Slot] = set()
        """Destinations that had to be in place, and for which the way is clear."""
        self.missed_rescues: dict[Operation, dict[SSAValue, Cause]] = {}
        """Tensors that had better been copied away before an op which the sweep has passed."""
        name = getattr(program.scope.properties.get("sym_name"), "data", None)
        self.always_copy = (
            self.options.copy_before_write or name in self.options.unanalyzed_functions
        )
        self._compute_accesses = accesses
        self._accesses: dict[Operation, Sequence[Access]] = {}
        self._resumptions: dict[Block, int] = {}
        self._numbers = count()

    def accesses(self, op: Operation) -> Sequence[Access]:
        if (known := self._accesses.get(op)) is None:
            known = self._accesses[op] = self._compute_accesses(op)
        return known

    def operand(self, op: Operation, index: int) -> Held:
        return self.seen_as.get((op, index)) or self.plan.held[operands_of(op)[index]]

    def define(self, value: SSAValue, held: Held) -> None:
        """Enters `value`, its views and the reads of all of them."""
        order, models = self.order, self.program.models
        pool, born = held.place.root.pool, order.defined_at(value)
        self.plan.types.setdefault(value, held.type)
        pending = [(value, held)]
        while pending:
            value, held = pending.pop()
            self.plan.held[value] = held
            for use in value.uses:
                op, index = use.operation, use.index
                if order.position.get(op, -1) < self.position:
                    continue
                model = models.get(op)
                if index == 0 and isinstance(model, ViewModel):
                    if (view := _view(op, model, held)) is not None:
                        pending.append((op.results[0], view))
                        continue
                    self.plan.held.pop(op.results[0], None)
                    access = Access.READ
                else:
                    access = self.accesses(op)[index]
                if self.needs_contents(op, index, access):
                    remake = held.recipe is not None and Access.WRITE in access
                    read = Read(op, index, value, held, remake)
                    pool.expect(order.needed_until(op, born), next(self._numbers), read)

    def needs_contents(self, op: Operation, index: int, access: Access) -> bool:
        if access is Access.OVERWRITE and isinstance(
            m := self.program.models[op], DestinationModel
        ):
            return m.part(op, index) is not None
        return access is not Access.NONE and access is not Access.OVERWRITE

    def pin(self, op: Operation, index: int, held: Held, until: int) -> None:
        """Keeps later writes, up to `until`, away from the memory of `held`."""
        read = Read(op, index, operands_of(op)[index], held, pinned=True)
        held.place.root.pool.expect(until, next(self._numbers), read)

    def move(self, slot: Slot, cause: Cause, fit: BufferType | None = None) -> Held:
        """Gives an operand a new buffer, whose type fits `fit`."""
        op, index = slot
        if (earlier := self.plan.moves.get(slot)) is not None:
            new_type, recipe, cause = earlier
        else:
            old = self.operand(op, index)
            new_type, recipe = old.type.with_identity_layout(), old.recipe
            cast_from = operands_of(op)[index].owner
            if not new_type.ranked and type(cast_from) is tensor.CastOp:
                new_type = BufferType.of(cast_from.source.type)._replace(space=new_type.space)
            access = self.accesses(op)[index]
            if Access.WRITE in access and not self.needs_contents(op, index, access):
                recipe = UNDEFINED
        if fit is not None and new_type.ranked:
            new_type = new_type._replace(space=fit.space)
            if not new_type.fits(fit) and fit.offset is not None and None not in fit.all_strides:
                new_type = fit
        if fit is not None and not new_type.fits(fit):
            raise BufferizationError.at(
                op,
                f"needs a copy of operand {index}, but no buffer of type "
                f"{fit.memref()} can be allocated. Give it a rank and a plain layout.",
            )
        self.plan.moves[slot] = Move(new_type, recipe, cause)
        if not self.plan.held[operands_of(op)[index]].type.ranked:
            new_type = new_type._replace(shape=(), ranked=False)
        held = self.seen_as[slot] = separate(new_type, self.order.position[op])
        return held

    def make_dense_if_unranked(self, slot: Slot) -> None:
        """An unranked type cannot tell its layout, so those who get one trust it to be dense."""
        cast_op = operands_of(slot[0])[slot[1]].owner
        hides = type(cast_op) is tensor.CastOp and not self.operand(*slot).type.ranked
        if hides and not self.operand(cast(Operation, cast_op), 0).type.is_identity:
            self.move(slot, Cause(slot, "an unranked result must be contiguous"))

    def write(self, slot: Slot, at: int | None = None, scope: int | None = None) -> Held:
        """Decides where an operand is written, and returns that.

        A loop gives the position `at` which it starts, and the start of the loop around it.
        """
        open_question = slot not in self.plan.moves and slot not in self.settled
        if open_question and (cause := self.obstacle(slot, at, scope)) is not None:
            self.move(slot, cause)
        held = self.operand(*slot)
        held.place.root.mark_written()
        held.place.root.pool.last_write = self.position
        return held

    def obstacle(
        self, slot: Slot, at: int | None = None, scope: int | None = None, insist: bool = False
    ) -> Cause | None:
        """Why the write cannot be in place. If it can, the way has been cleared for it."""
        op, index = slot
        held = self.operand(op, index)
        root = held.place.root
        if scope is None:
            loop = self.order.loop_around(op)
            scope = 0 if loop is None else loop.start
        if root.read_only:
            return Cause(slot, root.read_only, read_only=True)
        if held.type.strides and 0 in held.type.strides and 0 not in held.type.shape:
            return Cause(slot, "a stride of 0 makes its elements share memory")
        if scope and root.born <= scope:
            return Cause(slot, "it is made outside a loop, and each iteration must start from it")
        if not insist:
            if self.always_copy:
                return Cause(slot, "copy-before-write was asked for")
            if self._is_better_remade(operands_of(op)[index], held):
                return Cause(slot, "uses of an empty or filled tensor are independent")
        return self._clear_reads(slot, held, at, insist)

    def _is_better_remade(self, value: SSAValue, held: Held) -> bool:
        return (
            self.options.whole_program
            and held.recipe is not None
            and held.place.base.parent is None
            and not held.place.root.visible
            and value.has_more_than_one_use()
        )

    def _clear_reads(self, slot: Slot, held: Held, at: int | None, insist: bool) -> Cause | None:
        op, index = slot
        pool, model = held.place.root.pool, self.program.models[op]
        pool.forget_before(self.order.position[op] if at is None else at)
        target: Place | None = None
        remade: list[Read] = []
        blockers: list[Read] = []
        for looked_at, read in enumerate(pool.reads_up_to(self._horizon(op, pool))):
            if looked_at >= _MOST_READS:
                return Cause(slot, read=read)
            if read.op is op and (read.index == index or at is not None) and not read.pinned:
                continue
            target = target or held.place.sliced(model.part(op, index))
            if not self._spoils(slot, held, target, read):
                continue
            ahead = self.order.position[read.op] > self.position
            if read.can_remake and ahead and (insist or held.place.base.parent is not None):
                # What is undefined may as well hold the part that is written now.
                remade += [read] * (insist or read.held.recipe is not UNDEFINED)
            elif self._can_rescue(op, held, whole := self._through_source(op, read), insist):
                blockers.append(whole)
            else:
                return Cause(slot, read=read)
        if blockers:
            pays = insist or self._is_cheaper_to_rescue(slot, held, blockers)
            if not (pays and self._rescue_all(slot, blockers, is_loop=at is not None)):
                return Cause(slot, read=blockers[0])
        for read in remade:
            self.spoiled[read.op, read.index] = Cause(slot, read=read)
        return None

    def _horizon(self, op: Operation, pool: Pool) -> int:
        """Where the reads that can follow `op` end. Any later ones are in other branches."""
        crowded = len(pool.reads) > _MOST_READS and pool.last_pin < self.order.position[op]
        block = op.parent if crowded else None
        while block in self.order.position:
            block = cast(Block, block)
            if self._resumes_at(block) > pool.last_read:
                return self.order.end(cast(Operation, block.last_op))
            block = block.parent_block()
        return pool.last_read

    def _resumes_at(self, block: Block) -> int:
        """The lowest position at which control may go on after `block`."""
        order, owner = self.order, cast(Operation, block.parent_op())
        if (known := self._resumptions.get(block)) is None:
            if targets := successors(block):
                known = min(order.position[target] for target in targets)
            elif owner is self.program.scope:
                known = order.last + 1
            else:
                loop = order.loop_of[block]
                known = 0 if loop and loop.op is owner else order.end(owner)
            self._resumptions[block] = known
        return known

    def _spoils(self, slot: Slot, held: Held, target: Place, read: Read) -> bool:
        op, index = slot
        place, reader = read.held.place, (read.op, read.index)
        if not target.overlaps(place):
            return False
        if read.pinned:
            return True
        rescued = read.op is not op and self.plan.held.get(read.value) is not read.held
        if rescued or reader in self.spoiled:
            return False
        if (move := self.plan.moves.get(reader)) and (read.op is op or move.recipe is not None):
            return False
        if (model := self.program.models.get(read.op)) is not None:
            if (part := model.part(read.op, read.index)) is not None:
                part_place, access = place.sliced(part), self.accesses(read.op)[read.index]
                if access is Access.OVERWRITE:
                    if target.is_within(part_place):
                        return False
                elif Access.WRITE not in access and not target.overlaps(part_place):
                    return False
            if read.op is op and place is held.place and isinstance(model, DestinationModel):
                written = Access.WRITE in self.accesses(op)[read.index]
                return written or not model.is_elementwise(op, read.index, index)
        later = self.order.position[read.op] > self.order.position[op]
        return not (later and self.order.are_exclusive(op, read.op))

    def _through_source(self, op: Operation, read: Read) -> Read:
        """A read of a view that is taken after `op`, as one of the tensor that it is taken from."""
        value = read.value
        for _ in range(_MOST_RESCUES):
            view = cast(Operation, value.owner)
            is_view = isinstance(self.program.models.get(view), ViewModel)
            if not is_view or self.order.position[view] < self.order.position[op]:
                break
            value = operands_of(view)[0]
        return (
            read if value is read.value else replace(read, value=value, held=self.plan.held[value])
        )

    def _can_rescue(self, op: Operation, held: Held, read: Read, insist: bool) -> bool:
        """Whether the tensor that `read` needs could be copied away before `op`."""
        if read.pinned or not read.held.type.ranked:
            return False
        if read.op is op:
            return Access.WRITE not in self.accesses(op)[read.index]
        defined = self.order.defined_at(read.value) < self.order.position[op]
        return defined and (insist or read.held.place is not held.place)

    def _is_cheaper_to_rescue(self, slot: Slot, held: Held, blockers: list[Read]) -> bool:
        op, index = slot
        copied = held.recipe is None and self.needs_contents(op, index, self.accesses(op)[index])
        rescued = {read.value: read.held for read in blockers}.values()
        if not copied or len(rescued) > _MOST_RESCUES:
            return False
        sizes = [product(one.type.shape) for one in (held, *rescued)]
        if None not in sizes:
            whole, *parts = cast(list[int], sizes)
            return sum(parts) < whole
        # Several parts are taken to be less than the whole if they grow in fewer dimensions.
        return all(
            one.place.base is not held.place.base
            and one.place.is_within(held.place.base)
            and (len(rescued) == 1 or one.type.shape.count(None) < held.type.shape.count(None))
            for one in rescued
        )

    def _rescue_all(self, slot: Slot, blockers: list[Read], is_loop: bool) -> bool:
        """Fails if it is too late: the write is a loop, or lies deeper than a tensor to rescue."""
        op = slot[0]
        if is_loop or any(r.op is not op and block_of(r.value) is not op.parent for r in blockers):
            for read in blockers:
                anchor = ancestor_in(block_of(read.value), op)
                if anchor and anchor in self.program.models:
                    self._miss(anchor, slot, read)
            return False
        for read in blockers:
            if read.op is op:
                self.move((op, read.index), Cause(slot, read=read))
                continue
            self.rescue(op, read.value, Cause(slot, read=read))
            # With the way clear earlier, an inserted value can be computed in its place.
            if (maker := self._maker_of_inserted(op)) and self.order.is_available(
                read.value, maker
            ):
                self._miss(maker, slot, read)
        return True

    def _miss(self, anchor: Operation, slot: Slot, read: Read) -> None:
        self.missed_rescues.setdefault(anchor, {})[read.value] = Cause(slot, read=read)

    def _maker_of_inserted(self, op: Operation) -> Operation | None:
        models, maker = self.program.models, cast(Operation, operands_of(op)[0].owner)
        fits = isinstance(models[op], InsertSliceModel) and maker.parent is op.parent
        return maker if fits and isinstance(models.get(maker), DestinationModel) else None

    def rescue(self, op: Operation, value: SSAValue, cause: Cause) -> None:
        """Gives `value` a new buffer for good, right before `op`."""
        rescues, old = self.plan.rescues.setdefault(op, {}), self.plan.held[value]
        if value in rescues:
            return
        rescues[value] = Move(old.type.with_identity_layout(), old.recipe, cause)
        # The op itself still sees the old buffer.
        for use in value.uses:
            if use.operation is op:
                self.seen_as.setdefault((op, use.index), old)
        self.position += 1
        self.define(value, separate(rescues[value].type, self.order.position[op]))
        self.position -= 1


def _view(op: Operation, model: ViewModel, source: Held) -> Held | None:
    if (view_type := model.view_type(op, source.type)) is None:
        return None
    shape = view_type.shape
    if (part := model.slice(op)) is not None:
        place = source.place.sliced(part)
        if len(shape) < len(part.sizes):
            place = place.reshaped(shape, tuple(part.kept_dimensions(shape)))
    elif isinstance(model, CastModel):
        place = source.place
    elif model.is_reshape(op):
        place = source.place.reshaped(shape, op)
    else:
        place = source.place.somewhere_in(shape)
    return Held(place, view_type, source.recipe)
