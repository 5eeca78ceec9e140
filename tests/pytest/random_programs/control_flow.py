"""Loops and branches. They hand values over through slots, which fix type and shape."""

from collections.abc import Callable, Sequence

from random_programs.computations import Computations
from random_programs.values import Index, Value, assigned, declared, listed, typed, types

WEIGHTS = {"for_loop": 5, "while_loop": 2, "choice": 4, "execute_region": 1}
WEIGHTS |= {"block_choice": 2, "block_loop": 2}
_DEEPEST = 3


def arrow(slots: Sequence[Value]) -> str:
    return f" -> ({types(slots)})" if slots else ""


def _edge(label: str, values: Sequence[Value], counter: str = "") -> str:
    names, kinds = [counter] * bool(counter), ["index"] * bool(counter)
    names, kinds = names + list(values), kinds + [value.type for value in values]
    return f"{label}({listed(names)} : {listed(kinds)})" if names else label


class ControlFlow(Computations):
    def slot(self, like: Value) -> Value:
        raise NotImplementedError

    def for_slot(self, slot: Value) -> Value:
        """A tensor or buffer that may go into `slot`."""
        raise NotImplementedError

    def own(self, value: Value) -> Value:
        """Has the current scope free a buffer at its end."""
        raise NotImplementedError

    def receive(self, values: Sequence[Value]) -> None:
        for value in values:
            self.keep(self.on("memref").own(value) if value.owned else value)

    def leave(self, scopes: int) -> None:
        """Ends the life of what the innermost scopes own."""
        for scope in self.scopes[-scopes:]:
            for value in scope.to_free:
                self.line(f"memref.dealloc {value} : {value.type}")

    def slots(self) -> list[Value]:
        count = self.choose.weighted({1: 5, 2: 5, 3: 1, 0: 1})
        first = self.anything()
        like = [
            first if self.choose.chance(55) else self.any_writer().anything() for _ in range(count)
        ]
        return [self.on(value.kind).slot(value) for value in like] + [Value()] * self.choose.chance(
            50
        )

    def hand_over(self, slots: Sequence[Value]) -> list[Value]:
        shaped = [slot.kind != "i32" and self.on(slot.kind).for_slot(slot) for slot in slots]
        return [value or self.summary() for value in shaped]

    def body(self, received: Sequence[Value], slots: Sequence[Value], most: int = 3) -> list[Value]:
        self.receive(received)
        self.statements(most)
        handed = self.hand_over(slots)
        self.leave(1)
        return handed

    def can_nest(self) -> bool:
        return len(self.scopes) <= _DEEPEST

    def trip_count(self) -> int:
        return self.choose.weighted({2: 4, 3: 5, 1: 1, 0: 1})

    def bounds(self, end: int, step: int = 1) -> str:
        """Those of an `scf.for` from 0."""
        return f"{self.constant(0)} to {self.number(end)} step {self.constant(step)}"

    def for_loop(self) -> None:
        if not self.can_nest():
            return
        slots, count, counter = self.slots(), self.trip_count(), self.new_name("%i")
        first, carried, results = (
            self.hand_over(slots),
            self.named_like(slots),
            self.named_like(slots),
        )
        dialect = "affine" if self.choose.chance(15) else "scf"
        bounds = f"0 to {count}"
        if dialect == "scf":
            bounds = self.bounds(count)
        opening = f"{dialect}.for {counter} = {bounds}"
        if slots:
            pairs = listed([f"{a} = {b}" for a, b in zip(carried, first, strict=True)])
            opening = f"{listed(results)} = {opening} iter_args({pairs}) -> ({types(slots)})"
        with self.region(opening, Index(counter, max(count - 1, 0))):
            self.line(f"{dialect}.yield {typed(self.body(carried, slots, 4))}")
        self.receive(results)

    def while_loop(self) -> None:
        """Its two regions may take different lists of values."""
        if not self.can_nest():
            return
        entering, count = self.slots(), self.trip_count()
        leaving = self.choose.shuffled(entering) if self.choose.chance(70) else self.slots()
        first, before = self.hand_over(entering), self.named_like(entering)
        after, results = self.named_like(leaving), self.named_like(leaving)
        i, j, last = (self.new_name("%i") for _ in range(3))
        pairs = [
            f"{a} = {b}" for a, b in zip([i, *before], [self.constant(0), *first], strict=True)
        ]
        ins, outs = (listed(["index", *[s.type for s in side]]) for side in (entering, leaving))
        opening = f"{listed([last, *results])} = scf.while ({listed(pairs)}) : ({ins}) -> ({outs})"
        with self.region(opening, Index(i, count)):
            go_on = self.op(f"arith.cmpi ult, {i}, {self.number(count)} : index")
            self.line(
                f"scf.condition({go_on}) {listed([i, *self.body(before, leaving, 2)])} : {outs}"
            )
        with self.region("do", Index(j, max(count - 1, 0))):
            self.line(f"^bb0({listed([f'{j}: index', *declared(after)])}):")
            step = self.op(f"arith.addi {j}, {self.constant(1)} : index")
            self.line(f"scf.yield {listed([step, *self.body(after, entering)])} : {ins}")
        self.receive(results)

    def alternatives(
        self, slots: Sequence[Value], openings: list[str], end: str = "scf.yield", **options: bool
    ) -> None:
        """An op that runs one of its regions. `end` is their terminator."""
        results = self.named_like(slots)
        for text in (assigned(results) + openings[0], *openings[1:]):
            with self.region(text, **options):
                self.line(f"{end} {typed(self.body((), slots, 2))}")
        self.receive(results)

    def choice(self) -> None:
        if not self.can_nest():
            return
        slots = self.slots()
        if self.choose.chance(20):
            results = f"-> {types(slots)}" * bool(slots)
            opening = f"scf.index_switch {self.index(2)} {results} case 0"
            self.alternatives(slots, [opening, "case 1", "default"])
        else:
            self.alternatives(slots, [f"scf.if {self.condition()}{arrow(slots)}", "else"])

    def execute_region(self) -> None:
        if self.can_nest():
            slots = self.slots()
            self.alternatives(slots, [f"scf.execute_region{arrow(slots)}"], may_branch=True)

    def block(self, label: str, parameters: Sequence[str] = ()) -> None:
        header = f"{label}({listed(parameters)}):" if parameters else f"{label}:"
        self.function.blocks.append([header])

    def block_choice(self) -> None:
        """Blocks that meet again. One may be skipped, be unreachable, or return."""
        if not (self.function.may_branch and self.can_nest()):
            return
        choose, slots, join = self.choose, self.slots(), self.new_name("^b")
        can_skip = not any(slot.owned for slot in slots)
        labels = [self.new_name("^b") for _ in range(choose.weighted({2: 5, 3: 1}))]
        skipped = [label for label in labels if can_skip and choose.chance(25)]
        edges = [_edge(join, self.hand_over(slots)) if x in skipped else x for x in labels]
        if len(edges) == 2:
            self.line(f"cf.cond_br {self.condition()}, {listed(edges)}")
        else:
            flag = self.op(f"arith.index_cast {self.index(2)} : index to i32")
            self.line(
                f"cf.switch {flag} : i32, [default: {edges[0]}, 0: {edges[1]}, 1: {edges[2]}]"
            )
        arms = [label for label in labels if label not in skipped]
        for label in arms + [self.new_name("^unreachable")] * choose.chance(25):
            self.block(label)
            with self.scope():
                if self._may_return() and label != labels[0] and choose.chance(35):
                    self.statements(2)
                    self.return_(self.hand_over(self.function.results))
                else:
                    self.line(f"cf.br {_edge(join, self.body((), slots, 2))}")
        results = self.named_like(slots)
        self.block(join, declared(results))
        self.receive(results)

    def _may_return(self) -> bool:
        function = self.function
        is_outermost = function.blocks is function.body and not function.is_concurrent
        return is_outermost and function.results is not None

    def block_loop(self) -> None:
        if not (self.function.may_branch and self.can_nest()):
            return
        slots, count, i = self.slots(), self.trip_count(), self.new_name("%i")
        head, inside, after = (self.new_name("^b") for _ in range(3))
        self.line(f"cf.br {_edge(head, self.hand_over(slots), self.constant(0))}")
        carried = self.named_like(slots)
        self.block(head, [f"{i}: index", *declared(carried)])
        go_on = self.op(f"arith.cmpi ult, {i}, {self.number(count)} : index")
        self.line(f"cf.cond_br {go_on}, {inside}, {after}")
        self.block(inside)
        with self.scope(Index(i, max(count - 1, 0))):
            step = self.op(f"arith.addi {i}, {self.constant(1)} : index")
            self.line(f"cf.br {_edge(head, self.body(carried, slots), step)}")
        self.block(after)
        self.receive(carried)

    def return_(self, values: Sequence[Value]) -> None:
        self.leave(len(self.scopes))
        self.line(f"func.return {typed(values)}")

    def summed(self, count: int, term: Callable[[], Value]) -> Value:
        """A loop that adds up the `i32` whose ops `term` writes."""
        (old, result), i = self.named_like([Value()] * 2), self.new_name("%i")
        bounds = self.bounds(count)
        opening = f"{result} = scf.for {i} = {bounds} iter_args({old} = {self.scalar()}) -> (i32)"
        with self.region(opening, Index(i, max(count - 1, 0))):
            total = self.op(f"arith.addi {old}, {term()} : i32")
            self.leave(1)
            self.line(f"scf.yield {total} : i32")
        return result

    def only_if(self, condition: str, term: Callable[[], Value]) -> Value:
        """The `i32` whose ops `term` writes, or another where `condition` is false."""
        result = Value(name=self.new_name())
        with self.region(f"{result} = scf.if {condition} -> (i32)"):
            value = term()
            self.leave(1)
            self.line(f"scf.yield {value} : i32")
        with self.region("else"):
            self.line(f"scf.yield {self.scalar()} : i32")
        return result
