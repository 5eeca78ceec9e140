"""Finds the reads that a write in place would clobber, and gets them out of its way if that pays.

A conflict has three remedies. The write goes out of place, which is the default. Or a reader that
only needs a fill gets a new one. Or the tensor that is read is copied first, if it is the smaller:

    %row = tensor.extract_slice %t[0, 0] [1, 8] [1, 1]   // this row is copied, and not all of %t
    %u = tensor.insert %x into %t[%i, %j]
    %y = tensor.extract %row[%c0, %k]

An alias set drops the reads that the sweep has passed, and a write looks at a bounded number of the
others, so the whole sweep is linear.
"""

from dataclasses import replace
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.interfaces import Access, DestinationModel, InsertSliceModel, ViewModel
from xdsl_bufferization.interfaces.types import product
from xdsl_bufferization.ir.control_flow import successors
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.stages.in_place.memory import UNDEFINED, AliasSet, Read, Subset
from xdsl_bufferization.stages.in_place.plan import CopyReason, OpOperand
from xdsl_bufferization.stages.in_place.state import InPlaceState

_MOST_READS = 64
"""A write gives up, and copies, rather than look at more pending reads than this."""
_MOST_READERS_COPIED = 8
"""How many tensors are copied first for one write, and through how many views each is sought."""


class ReadConflicts:
    def __init__(self, state: InPlaceState) -> None:
        self._state, self._order, self._models = state, state.order, state.program.models
        self.better_copied_earlier: dict[Operation, dict[SSAValue, CopyReason]] = {}
        """Tensors that should have been copied before an op which the sweep has passed."""
        self._resumptions: dict[Block, int] = {}

    def resolve(
        self, write: OpOperand, loop_start: int | None, at_any_cost: bool
    ) -> CopyReason | None:
        """Clears the way for `write`, or returns the read that stays in it and changes nothing."""
        state, (op, index) = self._state, write
        destination = state.operand(op, index)
        alias_set, is_loop = destination.alias_set, loop_start is not None
        alias_set.forget_reads_before(loop_start or self._order.position[op])
        written: Subset | None = None
        to_refill: list[Read] = []
        to_copy: list[Read] = []
        for number, read in enumerate(alias_set.reads_up_to(self._horizon(op, alias_set))):
            if number >= _MOST_READS:
                return CopyReason(write, read=read)
            # An update reads its own destination, and a loop takes all initial values at once.
            if read.op is op and (read.index == index or is_loop) and not read.is_pin:
                continue
            written = written or destination.subset.sliced(self._models[op].part(op, index))
            if not self._clobbers(write, written, read):
                continue
            is_ahead = self._order.position[read.op] > state.position
            if read.can_refill and is_ahead and (at_any_cost or not destination.subset.is_whole):
                # What is undefined may as well hold the part that is written now.
                if at_any_cost or read.assignment.fill is not UNDEFINED:
                    to_refill.append(read)
                continue
            source_read = self._as_read_of_source(op, read)
            if not self._can_copy_first(write, source_read, at_any_cost):
                return CopyReason(write, read=read)
            to_copy.append(source_read)
        if to_copy:
            pays = at_any_cost or self._are_readers_smaller(write, to_copy)
            if not (pays and self._copy_readers_first(write, to_copy, is_loop)):
                return CopyReason(write, read=to_copy[0])
        for read in to_refill:
            state.needs_refill[read.op, read.index] = CopyReason(write, read=read)
        return None

    # Is it a conflict?

    def _clobbers(self, write: OpOperand, written: Subset, read: Read) -> bool:
        state, (op, index) = self._state, write
        subset, reader = read.assignment.subset, (read.op, read.index)

        # Other memory, or another part of it:
        #     %low = tensor.extract_slice %t[0] [4] [1]     // written
        #     %high = tensor.extract_slice %t[4] [4] [1]    // read
        if not written.overlaps(subset):
            return False
        if self._holds_the_memory(op, read):
            return True

        # The reader has been given other memory since its read was entered.
        was_copied = (
            read.op is not op and state.plan.assignments.get(read.value) is not read.assignment
        )
        if was_copied or reader in state.needs_refill:
            return False
        decision = state.plan.out_of_place.get(reader)
        if decision is not None and (read.op is op or decision.fill is not None):
            return False

        model = self._models.get(read.op)
        if model is not None and (part := model.part(read.op, read.index)) is not None:
            access = state.accesses(read.op)[read.index]
            # An insertion does not read the part that it replaces:
            #     %s = tensor.extract_slice %t[%i] [4] [1]
            #     %w = linalg.fill ins(%x) outs(%s)               // the write
            #     %u = tensor.insert_slice %w into %t[%i] [4] [1]
            if access is Access.OVERWRITE and written.is_within(subset.sliced(part)):
                return False
            # It reads only elements that are not written:
            #     %u = tensor.insert %x into %t[%c0]
            #     %y = tensor.extract %t[%c1]
            if Access.WRITE not in access and not written.overlaps(subset.sliced(part)):
                return False

        # The op reads each element just before it writes that same one:
        #     %u = linalg.exp ins(%t) outs(%t)
        is_same_memory = subset is state.operand(op, index).subset
        if read.op is op and is_same_memory and isinstance(model, DestinationModel):
            if Access.WRITE in state.accesses(op)[read.index]:
                return True
            return not model.is_elementwise(op, read.index, index)

        # Only one of the two runs:
        #     scf.if %c { tensor.insert %x into %t[%i] } else { tensor.extract %t[%i] }
        is_later = self._order.position[read.op] > self._order.position[op]
        return not (is_later and self._order.are_exclusive(op, read.op))

    def _holds_the_memory(self, op: Operation, read: Read) -> bool:
        """Whether the reader has the address already, so that no copy can serve it any more.

        %token = async.execute { tensor.extract %t[%i] ... }
        %u = tensor.insert %x into %t[%i]      // the task may still be reading
        async.await %token
        """
        has_started = self._order.position[read.op] < self._order.position[op]
        return read.is_pin or (read.in_task and has_started)

    def _horizon(self, op: Operation, alias_set: AliasSet) -> int:
        """Where the reads that can follow `op` end. Any later ones are in other branches."""
        position = self._order.position
        if len(alias_set.reads) <= _MOST_READS or alias_set.last_pin >= position[op]:
            return alias_set.last_read
        block = op.parent
        while block is not None and block in position:
            if self._resumes_at(block) > alias_set.last_read:
                return self._order.end_of(block)
            block = block.parent_block()
        return alias_set.last_read

    def _resumes_at(self, block: Block) -> int:
        """The lowest position at which control may go on after `block`."""
        if block not in self._resumptions:
            order, owner = self._order, cast(Operation, block.parent_op())
            loop = order.loop_of[block]
            if targets := successors(block):
                resumes = min(order.position[target] for target in targets)
            elif owner is self._state.program.scope:
                resumes = order.last + 1
            else:
                resumes = 0 if loop and loop.op is owner else order.end(owner)
            self._resumptions[block] = resumes
        return self._resumptions[block]

    # Copying the readers first

    def _as_read_of_source(self, op: Operation, read: Read) -> Read:
        """A view that is taken after `op` cannot be copied before it, but its source can."""
        value = read.value
        for _ in range(_MOST_READERS_COPIED):
            view = cast(Operation, value.owner)
            is_view = isinstance(self._models.get(view), ViewModel)
            if not is_view or self._order.position[view] < self._order.position[op]:
                break
            value = operands_of(view)[0]
        if value is read.value:
            return read
        return replace(read, value=value, assignment=self._state.plan.assignments[value])

    def _can_copy_first(self, write: OpOperand, read: Read, at_any_cost: bool) -> bool:
        op = write[0]
        if self._holds_the_memory(op, read) or not read.assignment.type.ranked:
            return False
        if read.op is op:
            return Access.WRITE not in self._state.accesses(op)[read.index]
        if self._order.defined_at(read.value) >= self._order.position[op]:
            return False
        return at_any_cost or read.assignment.subset is not self._state.operand(*write).subset

    def _are_readers_smaller(self, write: OpOperand, reads: list[Read]) -> bool:
        """Whether to copy what `reads` need moves fewer bytes than to put `write` out of place."""
        destination = self._state.operand(*write)
        readers = {read.value: read.assignment for read in reads}.values()
        would_copy = destination.fill is None and self._state.needs_contents(*write)
        if not would_copy or len(readers) > _MOST_READERS_COPIED:
            return False
        sizes = [product(one.type.shape) for one in (destination, *readers)]
        if None not in sizes:
            whole, *parts = cast(list[int], sizes)
            return sum(parts) < whole
        # Several parts are taken to be less than the whole if they grow in fewer dimensions.
        base, dynamic = destination.subset.base, destination.type.shape.count(None)
        return all(
            one.subset.base is not base
            and one.subset.is_within(base)
            and (len(readers) == 1 or one.type.shape.count(None) < dynamic)
            for one in readers
        )

    def _copy_readers_first(self, write: OpOperand, reads: list[Read], is_loop: bool) -> bool:
        """Fails if it is too late: the write is a loop, or lies deeper than a tensor to copy."""
        op = write[0]
        is_deeper = any(r.op is not op and block_of(r.value) is not op.parent for r in reads)
        if is_loop or is_deeper:
            for read in reads:
                anchor = block_of(read.value).find_ancestor_op_in_block(op)
                if anchor and anchor in self._models:
                    self._copy_earlier_next_time(anchor, write, read)
            return False
        for read in reads:
            reason = CopyReason(write, read=read)
            if read.op is op:
                self._state.put_out_of_place((op, read.index), reason)
                continue
            self._state.copy_reader_first(op, read.value, reason)
            # With the way clear earlier, an inserted value can be computed in its place.
            producer = self._producer_of_inserted(op)
            if producer is not None and self._order.is_available(read.value, producer):
                self._copy_earlier_next_time(producer, write, read)
        return True

    def _copy_earlier_next_time(self, anchor: Operation, write: OpOperand, read: Read) -> None:
        self.better_copied_earlier.setdefault(anchor, {})[read.value] = CopyReason(write, read=read)

    def _producer_of_inserted(self, op: Operation) -> Operation | None:
        producer = cast(Operation, operands_of(op)[0].owner)
        if not isinstance(self._models[op], InsertSliceModel) or producer.parent is not op.parent:
            return None
        return producer if isinstance(self._models.get(producer), DestinationModel) else None
