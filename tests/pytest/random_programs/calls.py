"""Functions and calls.

Calls end because one that may recurse spends `%fuel`, and is skipped when none is left.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from random_programs.control_flow import ControlFlow
from random_programs.program import Function
from random_programs.values import ARGUMENT, Value, assigned, declared, listed, typed, types

_MOST_HELPERS = 3


class Calls(ControlFlow):
    def parameter_slot(self, argument: Value) -> Value:
        return argument

    def argument_for(self, parameter: Value) -> Value:
        return self.for_slot(parameter)

    def result_slots(self, parameters: Sequence[Value]) -> list[Value]:
        """For a function whose parameters of this writer's kind are `parameters`."""
        raise NotImplementedError

    def all_result_slots(self, parameters: Sequence[Value]) -> list[Value]:
        slots = []
        for kind, writer in self.function.writers.items():
            if writer is self or self.choose.chance(50):
                slots += writer.result_slots([one for one in parameters if one.kind == kind])
        return slots + [Value()] * self.choose.chance(45)

    def call(self) -> None:
        """Calls a helper that may have other callers too."""
        function, helpers = self.function, self.program.helpers
        if function.is_concurrent and "globals" in self.program.themes:
            return
        may_recurse = function.may_recurse and len(self.scopes) == 1
        known = [helper for helper in helpers if helper.is_finished or may_recurse]
        if known and (len(helpers) >= _MOST_HELPERS or self.choose.chance(60)):
            callee = self.choose.one_of(known)
        elif len(helpers) < _MOST_HELPERS:
            callee = self._new_helper()
        else:
            return
        if callee.is_finished:
            self._call_helper(callee, "%fuel")
        else:
            self._recurse(callee)

    def _new_helper(self) -> Function:
        arguments = [self.any_writer().anything() for _ in range(self.choose.between(0, 2))]
        callee = Function(self.program, self.new_name("f"))
        callee.parameters = [self.on(value.kind).parameter_slot(value) for value in arguments]
        writer = callee.writers[self.kind]
        callee.results = writer.all_result_slots(callee.parameters)
        self.program.helpers.append(callee)
        parameters = self.named_like(callee.parameters)
        writer.receive(parameters)
        writer.statements(3)
        if self.choose.chance(25):
            writer.call()
        writer.finish(declared(parameters), writer.hand_over(callee.results), self._is_public())
        return callee

    def _is_public(self) -> bool:
        return self.choose.chance(35 if "aliases" in self.program.themes else 12)

    def _recurse(self, callee: Function) -> None:
        self.function.may_recurse = False
        slots = [*[slot for slot in callee.results if slot.kind == "tensor"], Value()]
        results, one = self.named_like(slots), self.constant(1)
        has_fuel = self.op(f"arith.cmpi ne, %fuel, {self.constant(0)} : index")
        with self.region(f"{listed(results)} = scf.if {has_fuel} -> ({types(slots)})"):
            self._call_helper(callee, self.op(f"arith.subi %fuel, {one} : index"))
            self.line(f"scf.yield {typed(self.body((), slots, 1))}")
        with self.region("else"):
            self.line(f"scf.yield {typed(self.body((), slots, 0))}")
        self.receive(results)

    def _call_helper(self, callee: Function, fuel: str) -> None:
        arguments = [self.on(slot.kind).argument_for(slot) for slot in callee.parameters]
        given = frozenset().union(*[argument.roots for argument in arguments])
        slots = [
            replace(slot, roots=slot.roots - {ARGUMENT} | given) if ARGUMENT in slot.roots else slot
            for slot in callee.results
        ]
        self.receive(self._call(callee, fuel, arguments, slots))

    def _call(
        self, callee: Function, fuel: str, arguments: Sequence[Value], slots: Sequence[Value]
    ) -> list[Value]:
        results, operands = self.named_like(slots), listed(["%zero", fuel, *arguments])
        inputs = listed(["index", "index", *[value.type for value in arguments]])
        type_, text = f"({inputs}) -> ({types(results)})", f"func.call @{callee.name}"
        if "aliases" in self.program.themes and self.choose.chance(15):
            text = f"func.call_indirect {self.op(f'func.constant @{callee.name} : {type_}')}"
        self.line(f"{assigned(results)}{text}({operands}) : {type_}")
        return results

    def outlined(
        self,
        arguments: Sequence[Value],
        write: Callable[..., Sequence[Value]],
        is_public: bool | None = None,
        marks: str = "",
    ) -> list[Value]:
        """Calls a function that has no other caller. `write(writer, *parameters)` gives its body.

        All that is known of the arguments holds in there, and all of the results holds out here.
        """
        callee = Function(self.program, self.new_name("f"))
        callee.may_recurse, callee.is_concurrent = False, self.function.is_concurrent
        writer, parameters = callee.writers[self.kind], self.named_like(arguments)
        results = write(writer, *parameters)
        is_public = self._is_public() if is_public is None else is_public
        writer.finish([f"{text} {marks}" for text in declared(parameters)], results, is_public)
        return self._call(callee, "%fuel", arguments, results)

    def maybe_outlined(
        self, percent: int, arguments: Sequence[Value], write: Callable[..., Sequence[Value]]
    ) -> Sequence[Value]:
        """Runs `write` in a callee with this chance, and else right here."""
        if self.choose.chance(percent):
            return self.outlined(arguments, write)
        return write(self, *arguments)

    def passed_along(self, value: Value, other: Value) -> Value:
        """One of two values of one type, whatever that is, after a call, a branch or a loop."""
        how = self.choose.one_of(["select", "if", "loop", "call"])
        slot = replace(value.with_roots(*other.roots), base=None)
        if how == "call":
            return self.outlined([value, other], lambda w, a, b: [w.passed_along(a, b)])[0]
        if how == "select":
            return self.make(slot, f"arith.select {self.condition()}, {value}, {other} : {{}}")
        if how == "if":
            arms = f"{{ scf.yield {value} : {{}} }} else {{ scf.yield {other} : {{}} }}"
            return self.make(slot, f"scf.if {self.condition()} -> ({{}}) {arms}")
        a, b, result, rest = self.named_like([slot] * 4)
        bounds = self.bounds(self.trip_count())
        self.line(
            f"{result}, {rest} = scf.for {self.new_name('%i')} = {bounds} "
            f"iter_args({a} = {value}, {b} = {other}) -> ({types([a, b])}) "
            f"{{ scf.yield {typed([b, a])} }}"
        )
        return result

    def prologue_lines(self) -> list[str]:
        return [f"  {name} = {text}" for name, text in self.function.prologue.items()]

    def finish(self, parameters: list[str], results: Sequence[Value], is_public: bool) -> None:
        """Returns `results`, and adds the function to the program."""
        self.return_(results)
        name = f"{'private ' * (not is_public)}@{self.function.name}"
        inputs = listed(["%zero: index", "%fuel: index", *parameters])
        self.program.lines += [
            f"func.func {name}({inputs}) -> ({types(results)}) {{",
            *self.prologue_lines(),
            *self.region_lines(),
            "}",
        ]
        self.function.is_finished = True
