"""Buffer programs, which free all, some or none of what they allocate.

A buffer's `roots` name what it may alias that limits its use: an argument, a global, read-only
memory, or a buffer that dies with its scope. A slot takes only buffers whose roots it lists. A
buffer with no roots is never freed, so it can go anywhere.
"""

from collections.abc import Sequence
from dataclasses import replace

from random_programs import computations, control_flow
from random_programs.calls import Calls
from random_programs.values import (
    ARGUMENT,
    GLOBAL,
    OUTSIDE,
    READ_ONLY,
    Index,
    Part,
    Shape,
    Value,
    listed,
)


def _times(a: int | None, b: int | str) -> int | None:
    return 0 if 0 in (a, b) else a * b if isinstance(a, int) and isinstance(b, int) else None


def slot_type(like: Value) -> Value:
    """A type that both `like` and a new buffer can be cast to."""
    slot = replace(like, name="", roots=frozenset(), base=None, owned=False)
    return slot.with_any_layout() if like.layout and not like.map else slot


class BufferWriter(Calls):
    kind = "memref"
    statement_weights = computations.WEIGHTS | control_flow.WEIGHTS
    statement_weights |= {"create": 10, "generic": 3, "named": 1, "transfer": 1, "select": 4}
    statement_weights |= {"copy": 5, "free": 2, "reshape": 1, "parallel": 2, "call": 4}

    def allocated(self, like: Value, op: str = "alloc", attributes: str | None = None) -> Value:
        """A buffer that nothing frees. It has the identity layout, unless `like` has no strides."""
        like = slot_type(like) if like.is_opaque else replace(slot_type(like), layout=None, map="")
        if attributes is None:
            attributes = "{alignment = 64 : i64}" * self.choose.chance(20)
        op = op if self.function.has_stack else "alloc"
        made = self.make(like, f"memref.{op}({self.sizes(like)}) {attributes} : {{}}")
        return replace(made, base=made.name)

    def own(self, value: Value) -> Value:
        value = replace(value, roots=frozenset([value.name]), base=value.name, owned=False)
        self.scopes[-1].to_free.append(value)
        return value

    def maybe_owned(self, value: Value) -> Value:
        return self.own(value) if self.choose.chance(self.program.free_percent) else value

    def blank(self, like: Value) -> Value:
        if not any(like.dynamic) and self.choose.chance(10):
            made = self.allocated(like, "alloca")
            return made.with_roots(made.name)
        return self.maybe_owned(self.allocated(like))

    def copied(self, source: Value, target: Value) -> Value:
        self.line(f"memref.copy {source}, {target} : {source.type} to {target.type}")
        return target

    def initialized(self, made: Value) -> Value:
        if self.choose.chance(50) and (old := self.pick(lambda value: value.shape == made.shape)):
            self.copied(old, made)
            return self.inserted(made) if made.has_elements and self.choose.chance(60) else made
        return self.filled(made)

    def fresh(self, like: Value) -> Value:
        return self.initialized(self.blank(like))

    def destination(self, shape: Shape, is_read: bool) -> Value:
        if is_read or self.choose.chance(50):
            return self.source(shape, lambda value: value.is_writable)
        return self.blank(self.shaped(shape))

    def _owned_slot(self, like: Value) -> Value:
        return Value("memref", like.shape, like.dynamic, space=like.space, owned=True)

    def slot(self, like: Value) -> Value:
        if self.choose.chance(self.program.free_percent // 3):
            return self._owned_slot(like)
        others = self.visible(lambda value: value.shape == like.shape and value.is_writable)
        slot = slot_type(like).with_roots(*like.roots)
        for other in others:
            slot = slot.with_roots(*other.roots) if self.choose.chance(70) else slot
        return slot.with_any_layout() if not like.is_opaque and self.choose.chance(25) else slot

    def for_slot(self, slot: Value) -> Value:
        def fits(value: Value) -> bool:
            has_type = value.shape == slot.shape and value.can_be_cast_to(slot)
            return has_type and value.roots <= slot.roots

        old = None if slot.owned else self.pick(fits)
        if old is None or (self.program.free_percent < 100 and self.choose.chance(15)):
            old = self.initialized(self.allocated(slot))
        return self.cast(old, slot)

    def parameter_slot(self, argument: Value) -> Value:
        slot = slot_type(argument).with_roots(ARGUMENT, *argument.roots & {READ_ONLY})
        return replace(slot, base=OUTSIDE)

    def argument_for(self, parameter: Value) -> Value:
        value = self.source(parameter.shape, lambda v: v.is_writable or not parameter.is_writable)
        fits = value.can_be_cast_to(parameter)
        return self.cast(value if fits else self.fresh(parameter), parameter)

    def result_slots(self, parameters: Sequence[Value]) -> list[Value]:
        slots = []
        for _ in range(self.choose.between(0, 3)):
            like = slot_type(self.choose.one_of([*parameters, self.shaped()]))
            if self.choose.chance(self.program.free_percent * 2 // 3):
                like = self._owned_slot(like)
            elif self.choose.chance(50):
                # The caller of `@main` owns its results, so a global must not be among them.
                shared = [GLOBAL] * (self.function.name != "main") + [READ_ONLY]
                like = like.with_roots(ARGUMENT, *[one for one in shared if self.choose.chance(40)])
            slots.append(like)
        return slots

    def select(self) -> None:
        one = self.anything()
        slot = replace(self.slot(one), owned=False)
        if one.roots <= slot.roots and one.can_be_cast_to(slot):
            choices = listed([self.cast(one, slot), self.for_slot(slot)])
            self.keep(self.make(slot, f"arith.select {self.condition()}, {choices} : {{}}"))

    def slice_of(self, whole: Value, part: Part) -> Value:
        if not whole.has_elements:
            whole = self.cast(whole, whole.with_any_layout())
        offset, *strides = whole.strides
        shifts = [offset, *map(_times, strides, part.lists[0])]
        strides = [_times(strides[dim], part.lists[2][dim]) for dim in part.kept]
        layout = (None if None in shifts else sum(shifts), *strides)
        text = f"memref.subview {whole}{part} : {whole.type} to {{}}"
        return self.make(whole, text, shape=part.shape, dynamic=part.dynamic, layout=layout, map="")

    def reshape(self) -> None:
        if value := self.pick(lambda value: value.is_identity and value.has_elements):
            self.keep(self.regrouped(value))

    def target_for(self, source: Value) -> Value:
        """A buffer that may be written, and shares no memory with `source`, which has a base."""
        return self.source(
            source.shape, lambda value: value.is_writable and value.base not in (None, source.base)
        )

    def copy(self) -> None:
        if source := self.pick(lambda value: value.base is not None):
            self.keep(self.copied(source, self.target_for(source)))

    def free(self) -> None:
        """Frees a buffer before its scope ends."""
        scope = self.scopes[-1]
        if options := [value for value in scope.to_free if value in scope.values]:
            owned = self.choose.one_of(options)
            self.keep(self.digest(owned))
            scope.to_free.remove(owned)
            scope.values = [value for value in scope.values if owned.name not in value.roots]
            scope.holders = [value for value in scope.holders if owned.name not in value.roots]
            self.line(f"memref.dealloc {owned} : {owned.type}")

    def parallel(self, opening: str = "") -> None:
        """Each iteration writes its own row and its own buffers, and only reads all others.

        In `opening`, `{i}` stands for the row and `{rows}` for their number.
        """
        if not self.can_nest():
            return
        whole = self.with_elements(lambda v: v.is_sliceable and v.is_writable and bool(v.base))
        rows, i = whole.shape[0], self.new_name("%i")
        if not opening and self.choose.chance(50):
            bounds = f"({self.constant(0)}) to ({self.number(rows)}) step ({self.constant(1)})"
            opening = f"scf.parallel ({{i}}) = {bounds}"
        opening = (opening or "scf.forall ({i}) in ({rows})").format(i=i, rows=rows)
        with self.concurrently(whole), self.region(opening, Index(i, rows - 1)):
            row = self.keep(self.slice_of(whole, self.row(whole, i)))
            self.statements(3)
            self.generic(row)
            self.leave(1)
        self.keep(whole)
