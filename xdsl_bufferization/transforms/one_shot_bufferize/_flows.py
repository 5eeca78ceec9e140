"""Tensors that control flow hands on: merges, loops and `scf.forall`.

Invariant: a loop body writes only memory that was born in it. Each carried tensor counts as such,
on credit. At the loop's end, those that were written are paid for: every value that reaches one
must be writable and shared with nothing that is live, or else it is copied.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from xdsl_bufferization.analysis.slices import Ranges, contains, ranges_of
from xdsl_bufferization.compat.errors import BufferizationError
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of
from xdsl_bufferization.dialects import scf, tensor
from xdsl_bufferization.interfaces import Access, BufferType, Jump, ViewModel
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.transforms.one_shot_bufferize._memory import (
    Crowd,
    Held,
    Place,
    Root,
    separate,
)
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Cause, Slot
from xdsl_bufferization.transforms.one_shot_bufferize._program import Program
from xdsl_bufferization.transforms.one_shot_bufferize._shapes import Shapes
from xdsl_bufferization.transforms.one_shot_bufferize._writes import Tensors

Rows = Sequence[Sequence[Slot]]
"""For each jump, the operand that goes to each tensor receiver."""

_FEW = 8
"""Among more insertions than this, slices are not compared pair by pair."""
_SHARED = "the loop writes it, and carries the same memory in another position too"


def rows_of(jumps: Sequence[Jump]) -> tuple[list[SSAValue], Rows]:
    receivers = [(i, value) for i, value in enumerate(jumps[0].receivers) if is_tensor(value)]
    rows = [[(jump.op, jump.first + i) for i, _ in receivers] for jump in jumps]
    return [value for _, value in receivers], rows


def keeps_to_own_slices(program: Program, shared: SSAValue) -> bool:
    """Whether an iteration of a forall touches only the parts of `shared` that it inserts."""
    inserted, touched = list[Ranges | None](), list[Ranges | None]()
    for use in shared.uses:
        op, model = use.operation, program.models.get(use.operation)
        if model is None:
            return False
        part = model.slice(op) if isinstance(model, ViewModel) else model.part(op, use.index)
        if type(op) is tensor.ParallelInsertSliceOp and use.index == 1:
            inserted.append(part and ranges_of(part))
        elif isinstance(model, ViewModel) or model.accesses(op)[use.index] is Access.READ:
            touched.append(part and ranges_of(part))
        elif model.accesses(op)[use.index] is not Access.NONE:
            touched.append(None)
    exact = set(inserted)
    return None in exact or all(
        part in exact or (part and any(own and contains(own, part) for own in inserted[:_FEW]))
        for part in touched
    )


class Flows:
    def __init__(self, tensors: Tensors, widened: dict[SSAValue, BufferType], lax: bool) -> None:
        """`widened` grows where a carried layout was too exact. `lax` carries any layout."""
        self.tensors, self.program, self.plan = tensors, tensors.program, tensors.plan
        self.order = tensors.order
        self._widened, self._lax = widened, lax
        self._carried: dict[Block, list[Held]] = {}
        self._turned_out: dict[Place, Place] = {}
        self.on_credit: set[Root] = set()
        """The roots of carried tensors, which may turn out to be any memory."""
        self._in_families: list[Root] = []
        self._families_before: dict[Block, int] = {}
        self.must_repeat = False

    @cached_property
    def _shapes(self) -> Shapes:
        return Shapes(self.program)

    def merge(self, rows: Rows, fits: Sequence[BufferType | None] = ()) -> list[Held]:
        """How the receivers are held, if each takes its operand from any one of the rows."""
        tensors, types = self.tensors, list[BufferType]()
        for i, column in enumerate(zip(*rows, strict=True)):
            fit = fits[i] if fits else None
            allowed = fit or tensors.operand(*column[0]).type.with_any_layout()
            for slot in column:
                if not tensors.operand(*slot).type.fits(allowed):
                    rule = f"it must have the layout and memory space of {allowed.memref()}"
                    tensors.move(slot, Cause(slot, rule), allowed)
            types.append(fit or reduce(BufferType.join, [tensors.operand(*s).type for s in column]))
        places = [[self._place(slot) for slot in row] for row in rows]
        crowds = [Crowd(row) for row in places] if len(types) > 1 else []
        family, merged = object(), list[Held]()
        for i, column in enumerate(zip(*places, strict=True)):
            place = column[0]
            if any(other is not place for other in column):
                place = Place(Root(tensors.position), types[i].shape)
                shared = any(crowd.is_shared(i) for crowd in crowds)
                place.root.may_be([other.root for other in column], None if shared else family)
                self._in_families.append(place.root)
            merged.append(Held(place, types[i]))
        return merged

    def _place(self, slot: Slot) -> Place:
        place = self.tensors.operand(*slot).place
        return self._turned_out.get(place, place)

    def arrive(self, jumps: Sequence[Jump]) -> None:
        """Defines the tensors that `jumps` lead to."""
        forward = [jump for jump in jumps if not self.program.is_backward(jump)]
        receivers, rows = rows_of(forward)
        if len(forward) == len(jumps):
            helds = self.merge(rows)
        else:
            columns = zip(receivers, zip(*rows, strict=True), strict=True)
            types = [self._carried_type(value, column) for value, column in columns]
            helds = [separate(type_, self.tensors.position) for type_ in types]
            self._carried[cast(Block, jumps[0].target)] = helds
            self._families_before[cast(Block, jumps[0].target)] = len(self._in_families)
            self.on_credit.update(held.place.root for held in helds)
        for receiver, held in zip(receivers, helds, strict=True):
            self.tensors.define(receiver, held)

    def _carried_type(self, receiver: SSAValue, initial: Sequence[Slot]) -> BufferType:
        types = [self.tensors.operand(*slot).type for slot in initial]
        if self._lax:
            return types[0].with_any_layout()
        # Any value may yet be replaced by a copy, so the identity layout must fit too.
        types += [self._widened[receiver]] if receiver in self._widened else []
        return reduce(BufferType.join, types, types[0].with_identity_layout())

    def close_loop(self, block: Block) -> None:
        tensors, jumps, carried = self.tensors, self.program.jumps[block], self._carried[block]
        loop = self.order.loop_of[block]
        assert loop is not None
        receivers, entries = rows_of([j for j in jumps if not self.program.is_backward(j)])
        yields = rows_of([j for j in jumps if self.program.is_backward(j)])[1]
        if loop.op and not (tensors.options.loops_may_change_buffers or tensors.always_copy):
            for row in yields:
                self._copy_back(receivers, carried, row)
        self._settle_yields(carried, yields, loop.start)
        written = [held.place.root.written for held in carried]
        for row in entries:
            self._settle_entry(row, written, loop.start, loop.parent.start if loop.parent else 0)

        # Merges in the body took all carried tensors to be apart. Only the written ones are.
        while not all(written) and len(self._in_families) > self._families_before[block]:
            self._in_families.pop().may_be([])

        family = object()
        for i, held in enumerate(carried):
            slots = [row[i] for row in (*entries, *yields)]
            for slot in slots:
                self._fit(receivers[i], held.type, slot)
            stays = all(tensors.operand(*row[i]).place is held.place for row in yields)
            sources = [tensors.operand(*slot).place.root for slot in slots]
            if stays and loop.op is not None and len(entries) == 1:
                self.plan.stationary[receivers[i]] = slots[0]
                initial = tensors.operand(*slots[0])
                self._turned_out[held.place], outcome = initial.place, initial
            else:
                outcome = held
            held.place.root.may_be(sources, family if written[i] else None)
            tensors.seen_as.update(dict.fromkeys(slots, outcome))

    def _fit(self, receiver: SSAValue, carried: BufferType, slot: Slot) -> None:
        given = self.tensors.operand(*slot).type
        if given.space != carried.space:
            rule = "the loop carries it in another memory space"
            self.tensors.move(slot, Cause(slot, rule), carried)
        elif not given.fits(carried):
            self._widened[receiver] = carried.join(given)
            self.must_repeat = True

    def _copy_back(
        self, receivers: list[SSAValue], carried: list[Held], row: Sequence[Slot]
    ) -> None:
        tensors = self.tensors
        strays = [i for i, s in enumerate(row) if tensors.operand(*s).place is not carried[i].place]
        overwritten = {carried[i].place.root.pool for i in strays}
        for i in strays:
            op, index = slot = row[i]
            static = carried[i].type.is_static
            if not static and not self._shapes.are_equal(operands_of(op)[index], receivers[i]):
                raise BufferizationError.at(
                    op,
                    f"yields a tensor in operand {index} that is in another buffer than its loop "
                    "argument, and may have another shape. Use allow-return-allocs-from-loops.",
                )
            if tensors.operand(op, index).place.root.pool in overwritten:
                tensors.move(slot, Cause(slot, "the loop copies another value back over it"))
            self.plan.copy_backs[slot] = receivers[i]
            carried[i].place.root.mark_written()
            tensors.seen_as[slot] = carried[i]

    def _settle_yields(self, carried: list[Held], yields: Rows, start: int) -> None:
        """A write to a carried tensor is a write to whatever the iteration before yielded there."""
        tensors = self.tensors
        number = {held.place.root: i for i, held in enumerate(carried)}
        crowds = [Crowd([tensors.operand(*slot).place for slot in row]) for row in yields]
        written = [i for i, held in enumerate(carried) if held.place.root.written]
        for i in written:
            for row, crowd in zip(yields, crowds, strict=True):
                place = tensors.operand(*row[i]).place
                rule = place.root.read_only
                if not rule and place.root.born <= start:
                    rule = "the next iteration writes it, and it is made outside the loop"
                if rule := rule or _SHARED * crowd.is_shared(i):
                    crowd.remove(i)
                    tensors.move(row[i], Cause(row[i], rule))
                else:
                    written += [
                        number[root] for root in place.root.mark_written() if root in number
                    ]

    def _settle_entry(self, row: Sequence[Slot], written: list[bool], at: int, scope: int) -> None:
        tensors = self.tensors
        crowd = Crowd([tensors.operand(*slot).place for slot in row])
        for i, slot in enumerate(row):
            if written[i]:
                if crowd.is_shared(i):
                    tensors.move(slot, Cause(slot, _SHARED))
                tensors.write(slot, at, scope)
                if slot in self.plan.moves:
                    crowd.remove(i)

    def _outputs(self, op: scf.ForallOp) -> list[Slot]:
        return [(op, i) for i in range(len(op.operands) - len(op.results), len(op.operands))]

    def enter_forall(self, block: Block, op: scf.ForallOp) -> None:
        """An iteration must not see the insertions of the others.

        So the body works in the output only if it keeps to its own slices. Otherwise it reads
        the initial tensor, and the insertions go to a copy.
        """
        tensors = self.tensors
        self._carried[block] = []
        for shared, slot in zip(op.shared_outputs, self._outputs(op), strict=True):
            initial = self.plan.held[operands_of(op)[slot[1]]]
            output = separate(self._carried_type(shared, [slot]), tensors.position)
            self._carried[block].append(output)
            self.on_credit.add(output.place.root)
            if keeps_to_own_slices(self.program, shared):
                self.plan.stationary[shared] = slot
                tensors.define(shared, output)
            else:
                tensors.pin(*slot, initial, self.order.end(op))
                tensors.define(shared, Held(initial.place, initial.type))
                tensors.move(slot, Cause(slot, "iterations read parts that others may write"))

    def leave_forall(self, op: scf.ForallOp) -> None:
        tensors, outputs = self.tensors, self._carried[op.body.block]
        output_of = dict[SSAValue, Held](zip(op.shared_outputs, outputs, strict=True))
        targets: dict[Operation, Place] = {}
        for insert in ops_of(op.terminator.regions[0].block):
            part = self.program.models[insert].part(insert, 1)
            targets[insert] = output_of[operands_of(insert)[1]].place.sliced(part)
        # The insertions run one by one, so none may overwrite the source of another.
        copied = [
            (i, t) for i, t in targets.items() if tensors.operand(i, 0).place.base is not t.base
        ]
        overwritten = {target.root.pool for _, target in copied}
        for insert, target in targets.items():
            source = tensors.operand(insert, 0).place
            if source.root.pool in overwritten and (
                len(copied) > _FEW or any(source.overlaps(other) for _, other in copied)
            ):
                tensors.move((insert, 0), Cause((insert, 0), "an insertion overwrites it"))
            elif source.base is target.base:
                self.plan.idle.add(insert)
        loop, slots = self.order.loop_around(op), self._outputs(op)
        start = self.order.position[op]
        self._settle_entry(slots, [True] * len(slots), start, loop.start if loop else 0)
        for result, slot in zip(op.results, slots, strict=True):
            output = tensors.operand(*slot)
            tensors.define(result, Held(output.place, output.type))
