"""Buffer programs for coalescing: a short way to write them, and random ones."""

import re
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, UnitAttr
from xdsl.passes import ModulePass

from xdsl_bufferization.analysis.calling_convention import DISTINCT
from xdsl_bufferization.rewriting.passes import sweep
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import RemoveCopies

SAME = "affine_map<(i, j) -> (i, j)>"
SWAPPED = "affine_map<(i, j) -> (j, i)>"


_SHORT_FORMS = {
    r"^ *new (%\w+) *$": r"\1 = memref.alloc() : M",
    r"^ *fill (%\w+) *$": r"linalg.fill ins(%one : i32) outs(\1 : M)",
    r"^ *copy (%\S+) (%\S+) *$": r"memref.copy \1, \2 : M to M",
    r"^ *step (%\S+) (%\S+) *$": r"linalg.add ins(\1, \1 : M, M) outs(\2 : M)",
    r"^ *mix (%\S+) (%\S+) *$": r"linalg.transpose ins(\1 : M) outs(\2 : M) permutation = [1, 0]",
    r"\bM\b": "memref<4x4xi32>",
}


class Costs(NamedTuple):
    allocs: int
    copied: int


@dataclass(frozen=True)
class Coalesce(ModulePass):
    """The stage alone. Only the arguments of functions named `overlapping...` may overlap."""

    name = "coalesce"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in op.ops:
            if function.name == "func.func" and not function.sym_name.data.startswith(
                "overlapping"
            ):
                mark = DictionaryAttr({DISTINCT: UnitAttr()})
                function.arg_attrs = ArrayAttr([mark] * len(function.function_type.inputs))
        sweep(RemoveCopies(), op.body)


def coalesced(body: str, signature: str = "", others: str = "", args: str = "") -> Costs:
    """Checks the stage on a `main` that has `%in`, `%out` and `%n`, and gives the new costs.

    In the text, `M` is their buffer type, and these lines stand for ops on it:
    `new %a`, `fill %a`, `copy %a %b`, `step %a %b` (elementwise) and `mix %a %b` (not so).
    """
    text = f"""{others}
    func.func @main(%in: M, %out: M, %n: index) {signature} {{
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c3 = arith.constant 3 : index
      %flag = arith.cmpi ne, %n, %c0 : index
      %one = arith.constant 1 : i32
      // The stage runs before deallocation. A source that leaks tells the checker so.
      %leak = memref.alloc() : memref<i8>
      {body}
      {"" if "return" in body else "return"}
    }}"""
    for pattern, meaning in _SHORT_FORMS.items():
        text = re.sub(pattern, meaning, text, flags=re.MULTILINE)
    runs = [args] if args else ["_, _, 5", "_, _, 0", "_, _, 2"]
    lines = "".join(f"// ARGS: {run}\n" for run in runs)
    after = check_buffers(lines + text, Coalesce()).after
    return Costs(after.allocs - 1, after.copied)


class Buffer(NamedTuple):
    name: str
    shape: tuple[int, int]
    type: str
    root: str | None = None
    """What it is a view of, where that is surely all that it may overlap."""
    row: int = 0
    """The distance between the rows of a slice."""

    def __str__(self) -> str:
        return self.name


def generic(inputs: list[Buffer], outputs: list[Buffer], first_map: str = SAME) -> str:
    """Each output gets another weighted sum of the inputs."""
    maps = ", ".join([first_map] + [SAME] * (len(inputs) + len(outputs) - 1))
    arguments = ", ".join(f"%x{i}: i32" for i in range(len(inputs) + len(outputs)))
    body = ["%s0 = arith.muli %x0, %three : i32"]
    body += [f"%s{i} = arith.subi %x{i}, %s{i - 1} : i32" for i in range(1, len(inputs))]
    body += [f"%t = arith.addi %s{len(inputs) - 1}, %three : i32"]
    results = ["%t", "%s0"][: len(outputs)]
    return (
        f'linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}} '
        f"ins({typed(inputs)}) outs({typed(outputs)}) {{ ^bb0({arguments}): {' '.join(body)} "
        f"linalg.yield {', '.join(results)} : {', '.join(['i32'] * len(outputs))} }}"
    )


def typed(buffers: list[Buffer]) -> str:
    return f"{', '.join(map(str, buffers))} : {types(buffers)}"


def types(buffers: list[Buffer]) -> str:
    return ", ".join(buffer.type for buffer in buffers)


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.lines: list[str] = []
        self.scope: list[Buffer] = []
        self.count = self.depth = 0
        self.callees: list[str] = []
        self.square = "memref<?x4xi32>" if seed % 4 == 0 else "memref<4x4xi32>"

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def state(self) -> Buffer:
        return Buffer(self.name(), (4, 4), self.square)

    def allocate(self, shape: tuple[int, int]) -> Buffer:
        name, size = self.name(), ""
        type_ = self.square if shape == (4, 4) else f"memref<{shape[0]}x{shape[1]}xi32>"
        if "?" in type_:
            size, like = "%four", self.pick_state()
            if self.random.random() < 0.5:
                self.lines.append(f"{(size := self.name())} = memref.dim {like}, %c0 : {type_}")
        self.lines.append(f"{name} = memref.alloc({size}) : {type_}")
        return Buffer(name, shape, type_, name)

    def recent(self, choices: list[Buffer]) -> Buffer:
        return choices[-1 - min(int(self.random.expovariate(0.9)), len(choices) - 1)]

    def pick(self, shape: tuple[int, int] | None = None) -> Buffer:
        return self.recent([buffer for buffer in self.scope if shape in (None, buffer.shape)])

    def pick_state(self) -> Buffer:
        return self.recent([buffer for buffer in self.scope if buffer.type == self.square])

    def slice(
        self, of: Buffer, shape: tuple[int, int], at: tuple[int, int] | None = None
    ) -> Buffer:
        at = at or tuple(
            self.random.randint(0, a - b) for a, b in zip(of.shape, shape, strict=True)
        )
        row, name = of.row or of.shape[1], self.name()
        type_ = f"memref<{shape[0]}x{shape[1]}xi32, strided<[{row}, 1], offset: ?>>"
        if "offset: ?" not in of.type and self.random.random() < 0.8:
            before = int(of.type.split("offset: ")[1][:-2]) if of.row else 0
            type_, first = type_.replace("?", str(before + at[0] * row + at[1])), at[0]
        else:
            first = f"%c{at[0]}"
        self.lines.append(
            f"{name} = memref.subview {of}[{first}, {at[1]}] [{shape[0]}, {shape[1]}] [1, 1]"
            f" : {of.type} to {type_}"
        )
        return Buffer(name, shape, type_, of.root, row)

    def copy(self, source: Buffer, target: Buffer) -> None:
        self.lines.append(f"memref.copy {source}, {target} : {source.type} to {target.type}")

    def fill(self, target: Buffer) -> Buffer:
        scalar = self.random.choice(["%three", "%seven"])
        self.lines.append(f"linalg.fill ins({scalar} : i32) outs({typed([target])})")
        return target

    def new_fill(self) -> None:
        self.scope.append(self.fill(self.allocate(self.random.choice([(4, 4), (2, 4), (2, 2)]))))

    def elementwise(self, first: Buffer | None = None) -> None:
        first = first or self.pick()
        inputs = [first, *(self.pick(first.shape) for _ in range(self.random.randint(0, 2)))]
        outputs = [self.allocate(first.shape) for _ in range(self.random.choice([1, 1, 1, 2]))]
        transposes = first.shape[0] == first.shape[1] and self.random.random() < 0.3
        self.lines.append(generic(inputs, outputs, SWAPPED if transposes else SAME))
        self.scope += outputs

    def clone(self) -> None:
        source = self.pick()
        self.copy(source, target := self.allocate(source.shape))
        self.scope.append(target)

    def update(self) -> None:
        target = self.pick()
        if self.random.random() < 0.5:
            self.lines.append(generic([target], [target]))
        else:
            self.lines.append(f"memref.store %seven, {target}[%c1, %c1] : {target.type}")

    def insert(self) -> None:
        source = self.pick()
        fitting = [b for b in self.scope if min(b.shape[i] - source.shape[i] for i in (0, 1)) >= 0]
        target = self.random.choice(fitting)
        if None in (source.root, target.root) or source.root == target.root:
            self.elementwise(source)
            source = self.scope[-1]
        whole = source.shape == target.shape
        self.copy(source, target if whole else self.slice(target, source.shape))
        self.scope.append(target)

    def pad(self) -> None:
        source = self.pick()
        if max(source.shape) < 7:
            padded = self.fill(self.allocate((source.shape[0] + 2, source.shape[1] + 2)))
            self.copy(source, self.slice(padded, source.shape))
            self.scope.append(padded)

    def concatenate(self) -> None:
        first = self.pick()
        rows, columns = first.shape
        if rows < 5:
            second, joined = self.pick(first.shape), self.allocate((2 * rows, columns))
            for part, at in ((second, (0, 0)), (first, (rows, 0))):
                self.copy(part, self.slice(joined, first.shape, at))
            self.scope.append(joined)

    def view(self) -> None:
        source = self.pick()
        self.scope.append(self.slice(source, (2, self.random.choice([2, min(source.shape[1], 4)]))))

    def reshape(self) -> None:
        source = self.pick()
        volume = source.shape[0] * source.shape[1]
        if not source.row and "?" not in source.type and volume > 4:
            flat, name = self.name(), self.name()
            shape = self.random.choice([(2, volume // 2), (volume // 2, 2)])
            type_, line = f"memref<{shape[0]}x{shape[1]}xi32>", f"memref<{volume}xi32>"
            self.lines += [
                f"{flat} = memref.collapse_shape {source} [[0, 1]] : {source.type} into {line}",
                f"{name} = memref.expand_shape {flat} [[0, 1]] output_shape {list(shape)}"
                f" : {line} into {type_}",
            ]
            self.scope.append(Buffer(name, shape, type_, source.root))

    def call(self) -> None:
        if self.callees:
            callee, operands = self.random.choice(self.callees), [self.pick_state()] * 3
            if callee == "overlapping":
                operands = [self.pick_state() for _ in operands]
            else:
                self.copy(self.pick_state(), second := self.allocate((4, 4)))
                operands[1:] = second, self.allocate((4, 4))
            self.lines.append(
                f"func.call @{callee}(%four, {', '.join(map(str, operands))})"
                f" : (index, {types(operands)}) -> ()"
            )
            self.scope.append(operands[2])

    def choose(self) -> None:
        a, b, chosen = self.pick_state(), self.pick_state(), self.state()
        self.lines.append(f"{chosen} = arith.select {self.condition()}, {a}, {b} : {a.type}")
        self.scope.append(chosen)

    def condition(self) -> str:
        source, element, bit = self.pick(), self.name(), self.name()
        self.lines += [
            f"{element} = memref.load {source}[%c0, %c1] : {source.type}",
            f"{bit} = arith.trunci {element} : i32 to i1",
        ]
        return bit

    def region(self, arguments: list[Buffer], count: int) -> list[Buffer]:
        """Some ops, and the states that they hand on."""
        outer, self.scope = self.scope, self.scope + arguments
        self.depth += 1
        self.ops(self.random.randint(0, 3))
        yielded = []
        for i in range(count):
            if self.random.random() < 0.6:
                self.elementwise(self.pick_state())
            keep = arguments and self.random.random() < 0.3
            yielded.append(arguments[(i + 1) % count] if keep else self.pick_state())
        if self.random.random() < 0.2:
            self.ops(1)
        self.depth -= 1
        self.scope = outer
        return yielded

    def states(self, count: int) -> list[Buffer]:
        return [self.state() for _ in range(count)]

    def starts(self, count: int) -> list[Buffer]:
        starts = []
        for _ in range(count):
            if self.random.random() < 0.5:
                self.elementwise(self.pick_state())
            elif self.random.random() < 0.4:
                self.scope.append(self.fill(self.allocate((4, 4))))
            starts.append(self.pick_state())
            if self.random.random() < 0.7 and starts[-1].root and len(self.scope) > 3:
                self.scope = self.scope[:3] + [b for b in self.scope[3:] if b != starts[-1]]
        return starts

    def branch(self) -> None:
        results, condition = self.states(self.random.randint(1, 2)), self.condition()
        self.lines.append(
            f"{', '.join(map(str, results))} = scf.if {condition} -> ({types(results)}) {{"
        )
        for end in ("} else {", "}"):
            yielded = self.region([], len(results))
            self.lines += [f"scf.yield {typed(yielded)}", end]
        self.scope += results

    def counted_loop(self) -> None:
        count, trips = self.random.randint(1, 2), self.random.choice(["%c0", "%c3", "%four"])
        starts, carried, results = self.starts(count), self.states(count), self.states(count)
        pairs = ", ".join(f"{a} = {b}" for a, b in zip(carried, starts, strict=True))
        self.lines.append(
            f"{', '.join(map(str, results))} = scf.for {self.name()} = %c0 to {trips} step %c1"
            f" iter_args({pairs}) -> ({types(results)}) {{"
        )
        yielded = self.region(carried, count)
        self.lines += [f"scf.yield {typed(yielded)}", "}"]
        self.scope += results

    def while_loop(self) -> None:
        count, trips = self.random.randint(1, 2), self.random.choice(["%c0", "%c3"])
        starts, before, after, results = self.starts(count), *(self.states(count) for _ in "abc")
        i, j, more, following, last = (self.name() for _ in range(5))
        pairs = ", ".join(f"{a} = {b}" for a, b in zip(before, starts, strict=True))
        signature = f"(index, {types(results)})"
        self.lines.append(
            f"{last}, {', '.join(map(str, results))} = scf.while ({i} = %c0, {pairs})"
            f" : {signature} -> {signature} {{"
        )
        passed = self.region(before, count) if self.random.random() < 0.4 else before
        self.lines += [
            f"{more} = arith.cmpi ult, {i}, {trips} : index",
            f"scf.condition({more}) {i}, {typed(passed).replace(' : ', ' : index, ')}",
            f"}} do {{ ^bb0({j}: index, {', '.join(f'{b}: {b.type}' for b in after)}):",
        ]
        yielded = self.region(after, count)
        self.lines += [
            f"{following} = arith.addi {j}, %c1 : index",
            f"scf.yield {following}, {typed(yielded).replace(' : ', ' : index, ')}",
            "}",
        ]
        self.scope += results

    def ops(self, count: int) -> None:
        kinds = (
            [self.elementwise] * 5
            + [self.insert] * 2
            + [self.clone, self.call, self.call, self.new_fill]
        )
        kinds += [self.update, self.pad, self.concatenate, self.view, self.reshape]
        if self.depth < 2:
            kinds += [
                self.branch,
                self.branch,
                self.counted_loop,
                self.counted_loop,
                self.while_loop,
            ]
        for _ in range(count):
            (self.choose if self.random.random() < 0.02 else self.random.choice(kinds))()

    def function(self, name: str, size: int) -> None:
        """Callees set their last argument. `main` gives back some buffers."""
        self.scope = self.states(3)
        output, start = self.scope[2], len(self.lines)
        head = f"@{name}(%four: index, {', '.join(f'{b}: {b.type}' for b in self.scope)})"
        self.lines += [f"%c{i} = arith.constant {i} : index" for i in range(16)]
        self.lines += ["%three = arith.constant 3 : i32", "%seven = arith.constant 7 : i32"]
        if name == "distinct":
            self.scope.pop()
        self.ops(size)
        if name == "main":
            results = [self.pick() for _ in range(self.random.randint(1, 2))]
            head += f" -> ({types(results)})"
            self.lines += [f"return {typed(results)}", "}"]
        else:
            self.elementwise(self.pick_state())
            self.copy(self.scope[-1], output)
            self.lines += ["return", "}"]
            self.callees.append(name)
        self.lines.insert(start, f"func.func {'private ' * (name != 'main')}{head} {{")


def program(seed: int) -> str:
    generator = Generator(seed)
    generator.function("distinct", generator.random.randint(0, 2))
    generator.function("overlapping", generator.random.randint(0, 2))
    generator.function("main", generator.random.randint(2, 9))
    shape = "4x4" if "?" in generator.square else "_"
    return "\n".join([f"// ARGS: 4, {shape}, {shape}, {shape}", *generator.lines])
