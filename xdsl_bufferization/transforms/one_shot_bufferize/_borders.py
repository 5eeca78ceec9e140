"""Where bufferized tensors meet ops that stay on tensors, and buffers that the input had."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property
from typing import cast

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Group
from xdsl_bufferization.compat.raw_ir import operands_of, successors_of
from xdsl_bufferization.dialects import bufferization
from xdsl_bufferization.interfaces import Access, BufferType
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.interfaces.registry import is_stack_allocation
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.transforms.one_shot_bufferize._memory import (
    Held,
    Place,
    Pool,
    Root,
    separate,
)
from xdsl_bufferization.transforms.one_shot_bufferize._plan import Cause, Move
from xdsl_bufferization.transforms.one_shot_bufferize._writes import Tensors

_CHANGES = Access.WRITE | Access.FREE


class Borders:
    def __init__(self, tensors: Tensors, copied_inputs: set[Operation]) -> None:
        """`copied_inputs` collects the `to_tensor` ops whose buffer changes too early."""
        self._tensors, self._program, self._order = tensors, tensors.program, tensors.order
        self._copied_inputs = copied_inputs
        self._inputs: list[tuple[Operation, Root]] = []
        self._borrowed: set[Group] = set()
        self._hubs: dict[Operation, Root] = {}
        self._changes: dict[Group | None, list[float]] = {}

    def _hub(self, op: Operation) -> Root:
        """Once `op` is bufferized, its tensors may turn out to be any that went into it."""
        if op not in self._hubs:
            self._hubs[op] = Root(
                self._tensors.position, "it comes from an op that stays on tensors"
            )
            self._hubs[op].may_be([])
        return self._hubs[op]

    def define_unknown(self, values: Iterable[SSAValue], op: Operation) -> None:
        options = self._program.options
        for value in filter(is_tensor, values):
            buffer_type = options.outside_type(value.type, op, options.unknown_layout)
            place = Place(Root(self._tensors.position), buffer_type.shape)
            place.root.may_be([self._hub(op)])
            self._tensors.define(value, Held(place, buffer_type))

    def visit_unknown(self, op: Operation) -> None:
        operands = enumerate(operands_of(op))
        roots = [self._tensors.operand(op, i).place.root for i, v in operands if is_tensor(v)]
        parent = cast(Operation, op.parent_op())
        if op.regions or any(map(is_tensor, op.results)):
            self._hub(op).may_be(roots)
        if successors_of(op) or (op.next_op is None and parent is not self._program.scope):
            self._hub(parent).may_be(roots)
        self.define_unknown(op.results, op)

    def visit_to_tensor(self, op: Operation) -> None:
        tensors, buffer_type = self._tensors, BufferType.of(operands_of(op)[0].type)
        if op in self._copied_inputs and buffer_type.ranked:
            held = separate(buffer_type.with_identity_layout(), tensors.position)
            cause = Cause((op, 0), "the buffer changes while the tensor is still needed")
            tensors.plan.moves[op, 0] = Move(held.type, None, cause)
        else:
            writable = "writable" in op.properties and "restrict" in op.properties
            writable &= not self._program.options.keep_inputs
            rule = "" if writable else "its to_tensor is not restrict and writable"
            held = separate(buffer_type, tensors.position, rule)
            held.place.root.visible = held.place.root.pool.is_borrowed = True
            if buffer_type.ranked:
                self._inputs.append((op, held.place.root))
                self._borrowed.add(self._program.aliases.group(operands_of(op)[0]))
        tensors.define(op.results[0], held)

    def visit_materialization(self, op: Operation) -> None:
        """A copy into a buffer must not overlap its source, which may be a part of that buffer."""
        source, target = self._tensors.operand(op, 0).place, operands_of(op)[1]
        if source.root.pool.is_borrowed:
            aliases = self._program.aliases
            in_part = source.base.parent is not None or aliases.root(target) is not target
            if in_part and aliases.group(target) in self._borrowed:
                self._tensors.move((op, 0), Cause((op, 0), "it may overlap the destination"))

    def inputs_stay_unchanged(self) -> bool:
        """Whether no buffer is changed while a tensor that was made from it is needed."""
        spoiled = [op for op, root in self._inputs if self._changes_under(op, root)]
        self._copied_inputs.update(spoiled)
        return not spoiled

    def _changes_under(self, op: Operation, root: Root) -> bool:
        group = self._program.aliases.group(operands_of(op)[0])
        shared = group.foreign or group.escaping
        # A caller may change any buffer that it knows, and the stack goes away.
        if root.pool in self._returned and (
            (shared and self._program.is_called)
            or any(is_stack_allocation(cast(Operation, value.owner)) for value in group.allocations)
        ):
            return True
        known_to_others = shared and "restrict" not in op.properties
        changes = self._changes_to(None if known_to_others else group)
        first = bisect_left(changes, min(root.pool.born, self._order.position[op]))
        return first < len(changes) and changes[first] <= root.pool.last_read

    @cached_property
    def _returned(self) -> set[Pool]:
        values = [v for op in self._program.returns for v in operands_of(op) if is_tensor(v)]
        return {self._tensors.plan.held[value].place.root.pool for value in values}

    def _changes_to(self, group: Group | None) -> list[float]:
        """The positions at which `group` changes. `None` is all memory that others know of."""
        if group not in self._changes:
            everything = self._program.aliases.groups
            groups = [group] if group else [g for g in everything if g.foreign or g.escaping]
            changes = [
                # A materialization has read its source by the time that it writes.
                self._order.position[use.op]
                + 0.5 * isinstance(use.op, bufferization.MaterializeInDestinationOp)
                for one in groups
                for use in one.uses
                if use.access & _CHANGES
                and use.op in self._order.position
                and not isinstance(use.op, bufferization.ToTensorOp)
            ]
            if group is None and (self._program.globals_vary or any(g.escaping for g in groups)):
                # A callee can find such memory without being given it.
                ops = zip(self._order.ops, self._order.models, strict=True)
                changes += [self._order.position[op] for op, m in ops if isinstance(m, CallModel)]
            self._changes[group] = sorted(changes)
        return self._changes[group]

    def visit_to_buffer(self, op: Operation) -> None:
        """The tensor's memory must stay as the buffer's users leave it, for as long as they run."""
        tensors, slot, order = self._tensors, (op, 0), self._order
        group, wanted = (
            self._program.aliases.group(op.results[0]),
            BufferType.of(op.results[0].type),
        )
        uses = [use for use in group.uses if use.op in order.position]
        if self._program.stays_tensor(operands_of(op)[0]):
            return
        if not tensors.operand(op, 0).type.fits(wanted):
            tensors.move(slot, Cause(slot, f"it is asked for as {wanted.memref()}"), wanted)
        elif group.carried or (group.results and self._program.is_called):
            tensors.move(slot, Cause(slot, "the buffer outlives the tensor"), wanted)
        elif "read_only" not in op.properties and (group.access & _CHANGES):
            if (cause := tensors.obstacle(slot)) is not None:
                tensors.move(slot, cause, wanted)
            tensors.operand(op, 0).place.root.mark_written()
        lasts = group.escaping or group.results
        lasts = lasts or any(isinstance(use.op, bufferization.ToTensorOp) for use in uses)
        ends = [order.needed_until(use.op, tensors.position) for use in uses]
        tensors.pin(op, 0, tensors.operand(op, 0), order.last if lasts else max(ends, default=0))
