"""Buffer programs, which free all, some or none of what they allocate.

A buffer's `roots` name what it may alias that limits its use: an argument, a global, read-only
memory, or a buffer that dies with its scope. A slot takes only buffers whose roots it lists. A
buffer with no roots is on the heap and is never freed, so it can go anywhere.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from random_programs import computations, control_flow
from random_programs.builder import Index, Part, Scope, Shape, Value, listed
from random_programs.control_flow import ControlFlow

ARGUMENT, GLOBAL, READ_ONLY, RETURNED = "argument", "global", "read-only", "returned"
_OUTSIDE = "outside"
"""The base of arguments and globals, which may all be one allocation."""


def _any_layout(value: Value) -> Value:
    return replace(value, layout=(None,) * (len(value.shape) + 1))


def _times(a: int | None, b: int | str) -> int | None:
    return 0 if 0 in (a, b) else a * b if isinstance(a, int) and isinstance(b, int) else None


class BufferFunction(ControlFlow):
    kind = "memref"
    statement_weights = computations.WEIGHTS | control_flow.WEIGHTS
    statement_weights |= {"create": 10, "generic": 3, "named": 1, "transfer": 1, "select": 4}
    statement_weights |= {"copy": 4, "free": 2, "realloc": 2, "reshape": 1, "use_global": 2}
    statement_weights |= {"parallel": 2, "hold": 1, "scratch": 1}

    def is_writable(self, value: Value) -> bool:
        return READ_ONLY not in value.roots

    def can_return(self, value: Value) -> bool:
        return value.roots <= {ARGUMENT, READ_ONLY}

    def returned(self, value: Value) -> Value:
        return self.cast(value, _any_layout(value)) if value.layout else value

    def _allocated(self, like: Value, op: str = "alloc") -> Value:
        like = Value("memref", like.shape, like.dynamic, element=like.element)
        aligned = " {alignment = 64 : i64}" * self.choose.chance(20)
        made = self.make(like, f"memref.{op}({self.sizes(like)}){aligned} : {{}}")
        return replace(made, base=made.name)

    def _own(self, value: Value) -> Value:
        value = replace(value, roots=frozenset([value.name]), base=value.name, owned=False)
        self.scopes[-1].to_free.append(value)
        return value

    def blank(self, like: Value) -> Value:
        if not any(like.dynamic) and self.choose.chance(10):
            made = self._allocated(like, "alloca")
            return replace(made, roots=frozenset([made.name]))
        made = self._allocated(like)
        return self._own(made) if self.choose.chance(self.module.free_percent) else made

    def _initialized(self, made: Value) -> Value:
        if self.choose.chance(50) and (old := self.pick(lambda value: value.shape == made.shape)):
            self.line(f"memref.copy {old}, {made} : {old.type} to {made.type}")
            return self.inserted(made) if 0 not in made.shape and self.choose.chance(60) else made
        return self.filled(made)

    def fresh(self, like: Value) -> Value:
        return self._initialized(self.blank(like))

    def destination(self, shape: Shape, is_read: bool) -> Value:
        if is_read or self.choose.chance(50):
            return self.source(shape, self.is_writable)
        return self.blank(self.shaped(shape))

    def leave(self, scopes: int) -> None:
        for scope in self.scopes[-scopes:]:
            for value in scope.to_free:
                self.line(f"memref.dealloc {value} : {value.type}")

    def receive(self, values: Sequence[Value]) -> None:
        super().receive([self._own(value) if value.owned else value for value in values])

    def slot(self, like: Value) -> Value:
        if self.choose.chance(self.module.free_percent // 3):
            return Value("memref", like.shape, like.dynamic, owned=True)
        others = self.visible(lambda v: v.shape == like.shape and self.is_writable(v))
        roots = like.roots.union(*[value.roots for value in others if self.choose.chance(70)])
        slot = replace(like, name="", roots=roots, base=None)
        return _any_layout(slot) if like.layout or self.choose.chance(25) else slot

    def for_slot(self, slot: Value) -> Value:
        def fits(value: Value) -> bool:
            return value.roots <= slot.roots and (slot.layout is not None or value.layout is None)

        must_be_new = slot.owned or RETURNED in slot.roots
        old = None if must_be_new else self.pick(lambda v: v.shape == slot.shape and fits(v))
        if old is None or (self.module.free_percent < 100 and self.choose.chance(15)):
            old = self._initialized(self._allocated(slot))
        return self.cast(old, slot)

    def arguments_for(self, parameters: Sequence[Value]) -> list[Value]:
        def argument(slot: Value) -> Value:
            value = self.source(slot.shape, self.is_writable)
            fits = slot.layout is not None or value.layout is None
            return self.cast(value if fits else self.fresh(slot), slot)

        return [argument(slot) for slot in parameters]

    def signature(self, arguments: list[Value]) -> tuple[list[Value], list[Value]]:
        parameters = [
            replace(self.returned_type(value), roots=frozenset([ARGUMENT]), base=_OUTSIDE)
            for value in arguments
        ]
        results: list[Value] = []
        for _ in range(self.choose.between(0, 3)):
            like = self.returned_type(self.choose.one_of([*arguments, self.shaped()]))
            if self.choose.chance(self.module.free_percent):
                results.append(replace(like, layout=None, owned=True))
            elif self.choose.chance(40):
                shared = [ARGUMENT] + [GLOBAL, READ_ONLY] * (self.name != "main" or bool(arguments))
                results.append(replace(like, roots=frozenset(shared)))
            else:
                # The caller goes on using these, so at most one may be an older buffer.
                has_older = any(not slot.roots and not slot.owned for slot in results)
                results.append(replace(like, roots=frozenset([RETURNED] * has_older)))
        return parameters, results + [Value()] * self.choose.chance(60)

    def returned_type(self, value: Value) -> Value:
        plain = Value("memref", value.shape, value.dynamic)
        return _any_layout(plain) if value.layout else plain

    def receive_results(self, values: Sequence[Value]) -> None:
        """A result that may alias something else is read at once, and never used again."""
        for value in [value for value in values if ARGUMENT in value.roots]:
            self.keep(self.digest(value))
        rest = [value for value in values if ARGUMENT not in value.roots]
        self.receive([replace(value, roots=frozenset()) for value in rest])

    def main_parameter(self, is_read_only: bool) -> Value:
        roots = frozenset([ARGUMENT] + [READ_ONLY] * is_read_only)
        return replace(self.shaped(), roots=roots, base=_OUTSIDE)

    def select(self) -> None:
        one = self.anything()
        slot = replace(self.slot(one), owned=False)
        if not one.roots <= slot.roots or (one.layout and not slot.layout):
            return
        choices = listed([self.cast(one, slot), self.for_slot(slot)])
        self.keep(self.make(slot, f"arith.select {self.condition()}, {choices} : {{}}"))

    def slice_of(self, whole: Value, part: Part) -> Value:
        if 0 in whole.shape:
            whole = self.cast(whole, _any_layout(whole))
        identity = [
            None if any(whole.dynamic[dim + 1 :]) else prod(whole.shape[dim + 1 :])
            for dim in range(len(whole.shape))
        ]
        offset, *strides = whole.layout or (0, *identity)
        shifts = [offset, *map(_times, strides, part.lists[0])]
        strides = [_times(strides[dim], part.lists[2][dim]) for dim in part.kept]
        layout = (None if None in shifts else sum(shifts), *strides)
        text = f"memref.subview {whole}{part} : {whole.type} to {{}}"
        return self.make(whole, text, shape=part.shape, dynamic=part.dynamic, layout=layout)

    def reshape(self) -> None:
        if value := self.pick(lambda value: value.layout is None and 0 not in value.shape):
            self.keep(self.regrouped(value))

    def copy(self) -> None:
        if source := self.pick(lambda value: value.base is not None):
            target = self.source(
                source.shape, lambda v: self.is_writable(v) and v.base not in (None, source.base)
            )
            self.line(f"memref.copy {source}, {target} : {source.type} to {target.type}")
            self.keep(target)

    def _forget(self, owned: Value) -> None:
        scope = self.scopes[-1]
        scope.to_free.remove(owned)
        scope.values = [value for value in scope.values if owned.name not in value.roots]
        scope.extras = [value for value in scope.extras if owned.name not in value.roots]

    def free(self) -> None:
        """Frees a buffer before its scope ends."""
        if options := [v for v in self.scopes[-1].to_free if v in self.scopes[-1].values]:
            owned = self.choose.one_of(options)
            self.keep(self.digest(owned))
            self._forget(owned)
            self.line(f"memref.dealloc {owned} : {owned.type}")

    def realloc(self) -> None:
        old = self._initialized(self._allocated(self.shaped((self.choose.between(1, 4),))))
        self.statements(1)
        like = self.shaped((self.choose.between(1, 6),))
        size = f"({self.sizes(like)})" * like.dynamic[0]
        new = self.make(like, f"memref.realloc {old}{size} : {old.type} to {{}}")
        new = replace(new, base=new.name)
        if (added := new.shape[0] - old.shape[0]) > 0:
            tail = Part(([old.shape[0]], [added], [1]), (added,), (False,), [0])
            self.filled(self.slice_of(new, tail))
        self.keep(self._own(new) if self.choose.chance(self.module.free_percent) else new)

    def use_global(self) -> None:
        shape, is_constant = self.shaped().shape, self.choose.chance(40)
        if self.in_parallel_loop or 0 in shape:
            return
        like = Value("memref", shape, (False,) * len(shape), base=_OUTSIDE)
        name = f"@{'constant' if is_constant else 'state'}_{'x'.join(map(str, shape))}"
        line = (
            f'memref.global "private" {"constant " * is_constant}{name} : {like.type} = dense<30>'
        )
        if line not in self.module.lines:
            self.module.lines.append(line)
        roots = frozenset([GLOBAL] + [READ_ONLY] * is_constant)
        self.keep(self.make(like, f"memref.get_global {name} : {{}}", roots=roots))

    def hold(self) -> None:
        """Stores a buffer in another buffer, or loads one back."""
        holders = [holder for scope in self.scopes for holder in scope.extras]
        if holders and self.choose.chance(80):
            holder = self.choose.one_of(holders)
        else:
            value = self.anything()
            slot = replace(value, base=None)
            slot = _any_layout(slot) if value.layout else slot
            holder = replace(slot, name=self.op(f"memref.alloca() : memref<{slot.type}>"))
            self.line(f"memref.store {self.cast(value, slot)}, {holder}[] : memref<{slot.type}>")
            self.scopes[-1].extras.append(holder)
            self.module.weights["hold"] += 6
        if self.choose.chance(50):
            self.line(f"memref.store {self.for_slot(holder)}, {holder}[] : memref<{holder.type}>")
        else:
            self.keep(self.make(holder, f"memref.load {holder}[] : memref<{{}}>"))

    def scratch(self) -> None:
        """A buffer whose size may differ from one iteration to the next."""
        size = self.op(f"arith.addi {self.index(3)}, {self.constant(1)} : index")
        made = self.make(Value("memref", (1,), (True,)), f"memref.alloc({size}) : {{}}")
        self.keep(self.digest(self.inserted(self.filled(made))))
        if self.choose.chance(self.module.free_percent):
            self.line(f"memref.dealloc {made} : {made.type}")

    def parallel(self) -> None:
        """Each iteration writes its own row and its own buffers, and only reads all others."""
        if not self.can_nest():
            return
        whole = self.with_elements(lambda v: bool(v.shape and v.base) and self.is_writable(v))
        rows, i = whole.shape[0], self.new_name("%i")
        opening = f"scf.forall ({i}) in ({rows})"
        if self.choose.chance(50):
            bounds = f"({self.constant(0)}) to ({self.number(rows)}) step ({self.constant(1)})"
            opening = f"scf.parallel ({i}) = {bounds}"
        others = self.visible(lambda v: v.kind == "i32" or v.base not in (None, whole.base))
        outer = self.scopes, self.in_parallel_loop
        self.scopes = [Scope(indices=scope.indices) for scope in self.scopes]
        self.scopes[0].values = [replace(v, roots=v.roots | {READ_ONLY}) for v in others]
        self.in_parallel_loop = True
        with self.region(opening, Index(i, rows - 1)):
            row = self.keep(self.slice_of(whole, self.row(whole, i)))
            self.statements(3)
            self.generic(row)
            self.leave(1)
        self.scopes, self.in_parallel_loop = outer
        self.keep(whole)
