"""Loops, branches and calls. They hand values over through slots, which fix type and shape."""

from collections.abc import Sequence
from dataclasses import replace

from random_programs.builder import Index, Value, listed, typed, types
from random_programs.computations import Computations

WEIGHTS = {"for_loop": 5, "while_loop": 2, "choice": 4, "execute_region": 1, "call": 3}
WEIGHTS |= {"block_choice": 2, "block_loop": 2}
_DEEPEST = 3


def _parameters(values: Sequence[Value]) -> list[str]:
    return [f"{value}: {value.type}" for value in values]


def _arrow(slots: Sequence[Value]) -> str:
    return f" -> ({types(slots)})" if slots else ""


def _edge(label: str, values: Sequence[Value], counter: str = "") -> str:
    names, kinds = [counter] * bool(counter), ["index"] * bool(counter)
    names, kinds = names + list(values), kinds + [value.type for value in values]
    return f"{label}({listed(names)} : {listed(kinds)})" if names else label


class ControlFlow(Computations):
    """Calls end because one that may recurse spends `%fuel`, and is skipped when none is left."""

    parameters: Sequence[Value] = ()
    results: Sequence[Value] | None = None
    is_finished = False
    has_recursed = False
    in_parallel_loop = False

    def slot(self, like: Value) -> Value:
        raise NotImplementedError

    def for_slot(self, slot: Value) -> Value:
        """A tensor or buffer that may go into `slot`."""
        raise NotImplementedError

    def signature(self, arguments: list[Value]) -> tuple[list[Value], list[Value]]:
        """The slots of the parameters and results of a new function."""
        raise NotImplementedError

    def receive(self, values: Sequence[Value]) -> None:
        for value in values:
            self.keep(value)

    def receive_results(self, values: Sequence[Value]) -> None:
        self.receive(values)

    def leave(self, scopes: int) -> None:
        """Ends the life of what the innermost scopes own."""

    def slots(self) -> list[Value]:
        count = self.choose.weighted({1: 5, 2: 5, 3: 1, 0: 1})
        first = self.anything()
        like = [first if self.choose.chance(60) else self.anything() for _ in range(count)]
        return [self.slot(value) for value in like] + [Value()] * self.choose.chance(50)

    def hand_over(self, slots: Sequence[Value]) -> list[Value]:
        shaped = [slot.kind != "i32" and self.for_slot(slot) for slot in slots]
        return [value or self.summary() for value in shaped]

    def named_like(self, slots: Sequence[Value]) -> list[Value]:
        return [replace(slot, name=self.new_name()) for slot in slots]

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
            bounds = f"{self.constant(0)} to {self.number(count)} step {self.constant(1)}"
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
            self.line(f"^bb0({listed([f'{j}: index', *_parameters(after)])}):")
            step = self.op(f"arith.addi {j}, {self.constant(1)} : index")
            self.line(f"scf.yield {listed([step, *self.body(after, entering)])} : {ins}")
        self.receive(results)

    def _alternatives(
        self, slots: Sequence[Value], opening: str, *more: str, **options: bool
    ) -> None:
        results = self.named_like(slots)
        for text in (f"{listed(results)} = " * bool(slots) + opening, *more):
            with self.region(text, **options):
                self.line(f"scf.yield {typed(self.body((), slots, 2))}")
        self.receive(results)

    def choice(self) -> None:
        if not self.can_nest():
            return
        slots = self.slots()
        if self.choose.chance(20):
            arrow = f"-> {types(slots)}" * bool(slots)
            opening = f"scf.index_switch {self.index(2)} {arrow} case 0"
            self._alternatives(slots, opening, "case 1", "default")
        else:
            self._alternatives(slots, f"scf.if {self.condition()}{_arrow(slots)}", "else")

    def execute_region(self) -> None:
        if self.can_nest():
            slots = self.slots()
            self._alternatives(slots, f"scf.execute_region{_arrow(slots)}", may_branch=True)

    def block(self, label: str, parameters: Sequence[str] = ()) -> None:
        self.blocks.append([f"{label}({listed(parameters)}):" if parameters else f"{label}:"])

    def block_choice(self) -> None:
        """Blocks that meet again. One may be skipped, be unreachable, or return."""
        if not (self.may_branch and self.can_nest()):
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
                in_function = self.blocks is self.function_blocks and self.results is not None
                if in_function and label != labels[0] and choose.chance(35):
                    self.statements(2)
                    self.return_(self.hand_over(self.results))
                else:
                    self.line(f"cf.br {_edge(join, self.body((), slots, 2))}")
        results = self.named_like(slots)
        self.block(join, _parameters(results))
        self.receive(results)

    def block_loop(self) -> None:
        if not (self.may_branch and self.can_nest()):
            return
        slots, count, i = self.slots(), self.trip_count(), self.new_name("%i")
        head, inside, after = (self.new_name("^b") for _ in range(3))
        self.line(f"cf.br {_edge(head, self.hand_over(slots), self.constant(0))}")
        carried = self.named_like(slots)
        self.block(head, [f"{i}: index", *_parameters(carried)])
        go_on = self.op(f"arith.cmpi ult, {i}, {self.number(count)} : index")
        self.line(f"cf.cond_br {go_on}, {inside}, {after}")
        self.block(inside)
        with self.scope(Index(i, max(count - 1, 0))):
            step = self.op(f"arith.addi {i}, {self.constant(1)} : index")
            self.line(f"cf.br {_edge(head, self.body(carried, slots), step)}")
        self.block(after)
        self.receive(carried)

    def call(self) -> None:
        if self.in_parallel_loop:
            return
        functions = self.module.functions
        may_recurse = len(self.scopes) == 1 and not self.has_recursed
        known = [function for function in functions if function.is_finished or may_recurse]
        if known and (len(functions) >= 3 or self.choose.chance(60)):
            callee = self.choose.one_of(known)
        elif len(functions) < 3:
            arguments = [self.anything() for _ in range(self.choose.between(0, 2))]
            callee = type(self)(self.module, f"f{len(functions)}")
            callee.parameters, callee.results = self.signature(arguments)
            functions.append(callee)
            callee.define_helper()
        else:
            return
        if callee.is_finished:
            self._call(callee, "%fuel")
            return
        self.has_recursed, result = True, Value(name=self.new_name())
        slots = callee.results if self.kind == "tensor" else []
        results = self.named_like(slots)
        has_fuel = self.op(f"arith.cmpi ne, %fuel, {self.constant(0)} : index")
        with self.region(
            f"{listed([*results, result])} = scf.if {has_fuel} -> ({types([*slots, result])})"
        ):
            self._call(callee, self.op(f"arith.subi %fuel, {self.constant(1)} : index"))
            self.line(f"scf.yield {typed(self.body((), [*slots, result], 1))}")
        with self.region("else"):
            self.line(f"scf.yield {typed(self.body((), [*slots, result], 0))}")
        self.receive([*results, result])

    def arguments_for(self, parameters: Sequence[Value]) -> list[Value]:
        return self.hand_over(parameters)

    def _call(self, callee: "ControlFlow", fuel: str) -> None:
        arguments, results = self.arguments_for(callee.parameters), self.named_like(callee.results)
        inputs = listed(["index", "index", *[value.type for value in arguments]])
        text = f"func.call @{callee.name}({listed(['%zero', fuel, *arguments])})"
        self.line(
            f"{listed(results)} = " * bool(results) + f"{text} : ({inputs}) -> ({types(results)})"
        )
        self.receive_results(results)

    def return_(self, values: Sequence[Value]) -> None:
        self.leave(len(self.scopes))
        self.line(f"func.return {typed(values)}")

    def _write_function(self, visibility: str, parameters: list[str], results: list[Value]) -> None:
        self.return_(results)
        parameters = listed(["%zero: index", "%fuel: index", *parameters])
        self.module.lines += [
            f"func.func {visibility}@{self.name}({parameters}) -> ({types(results)}) {{",
            *[f"  {name} = {text}" for name, text in self.prologue.items()],
            *self.region_lines(),
            "}",
        ]
        self.is_finished = True

    def define_helper(self) -> None:
        self.function_blocks, parameters = self.blocks, self.named_like(self.parameters)
        self.receive(parameters)
        self.statements(3)
        if self.choose.chance(25):
            self.call()
        visibility = "" if self.choose.chance(10) else "private "
        self._write_function(visibility, _parameters(parameters), self.hand_over(self.results))

    def main_parameter(self, is_read_only: bool) -> Value:
        return self.shaped()

    def can_return(self, value: Value) -> bool:
        return True

    def define_main(self) -> str:
        """Gives the arguments to run it with."""
        choose, self.function_blocks = self.choose, self.blocks
        texts, args = [], ["0", str(choose.between(1, 2))]
        for _ in range(choose.weighted({1: 4, 2: 4, 0: 1, 3: 1})):
            is_read_only = choose.chance(30)
            value = self.keep(replace(self.main_parameter(is_read_only), name=self.new_name()))
            texts.append(
                f"{value}: {value.type}" + " {bufferization.writable = false}" * is_read_only
            )
            args.append("x".join(map(str, value.shape)) if any(value.dynamic) else "_")
        if choose.chance(15):
            self.results = [*self.signature([])[1], Value()]
        while self.module.statements_left > 0:
            self.statement()
        if self.results is not None:
            results = self.hand_over(self.results)
        else:
            results = [self.pick(self.can_return) for _ in range(choose.between(1, 4))]
            results = [self.returned(value) for value in results if value]
            if choose.chance(40):
                self.keep(self.anything())
            results.append(self.summary())
        self._write_function("", texts, results)
        return listed(args)

    def returned(self, value: Value) -> Value:
        return value
