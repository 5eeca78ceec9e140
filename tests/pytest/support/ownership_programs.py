"""Random programs in which a few small buffers alias as much as they can.

They only read their buffers, so a clone changes no result. Each condition comes from a generator
that runs in the program, so one run takes many different paths.
"""

from random import Random

M = "memref<1xi32>"
STATE = "memref<i32>"


class _Function:
    def __init__(self, random: Random, callees: list[int], size: int) -> None:
        self.random, self.callees, self.fuel = random, callees, size
        self.lines: list[str] = []
        self.count = 0

    def name(self, prefix: str = "%v") -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    def op(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def pick(self, buffers: list[str], count: int) -> list[str]:
        return [
            self.random.choice(buffers[-self.random.choice((2, 4, 99)) :]) for _ in range(count)
        ]

    def condition(self) -> str:
        return self.op(f"func.call @coin(%state) : ({STATE}) -> i1")

    def read(self, buffer: str) -> None:
        self.lines.append(f"func.call @mix(%state, {buffer}) : ({STATE}, {M}) -> ()")

    def allocate(self) -> str:
        buffer = self.op(f"memref.alloc() : {M}")
        number = self.op(f"arith.constant {self.count} : i32")
        self.lines.append(f"memref.store {number}, {buffer}[%c0] : {M}")
        return buffer

    def statements(self, outer: list[str], depth: int) -> list[str]:
        buffers = list(outer)
        for _ in range(self.random.randint(0, 4) if depth else 6):
            self.fuel -= 1
            kinds = ["allocate"] * 3 + ["read"] * 2 + ["select"] * 2 + ["view"]
            if self.fuel > 0 and depth < 3:
                kinds += ["if", "if", "for", "for", "while", "branches"] + ["call"] * len(
                    self.callees
                )
            match self.random.choice(kinds):
                case "allocate":
                    buffers.append(self.allocate())
                case "read":
                    self.read(*self.pick(buffers, 1))
                case "select":
                    operands = ", ".join([self.condition(), *self.pick(buffers, 2)])
                    buffers.append(self.op(f"arith.select {operands} : {M}"))
                case "view":
                    (source,) = self.pick(buffers, 1)
                    view = f"{source} to offset: [0], sizes: [1], strides: [1] : {M} to {M}"
                    buffers.append(self.op(f"memref.reinterpret_cast {view}"))
                case "call":
                    buffers += self.call(buffers)
                case kind:
                    buffers += self.region_op(kind, buffers, depth + 1)
        return buffers

    def start(self, count: int, text: str) -> list[str]:
        results = [self.name() for _ in range(count)]
        self.lines.append(f"{', '.join(results)} = {text}" if count else text)
        return results

    def call(self, buffers: list[str]) -> list[str]:
        count = self.callees[callee := self.random.randrange(len(self.callees))]
        operands = ", ".join(self.pick(buffers, 2))
        signature = f"({STATE}, {M}, {M}) -> ({_types(count)})"
        return self.start(count, f"func.call @f{callee}(%state, {operands}) : {signature}")

    def arm(self, buffers: list[str], depth: int, count: int, end: str) -> None:
        values = self.pick(self.statements(buffers, depth), count)
        self.lines += ["scf.yield " + _typed(values), end]

    def region_op(self, kind: str, buffers: list[str], depth: int) -> list[str]:
        count = self.random.randint(kind != "if", 3)
        types, carried = _types(count), [self.name() for _ in range(count)]
        inits = ", ".join(map("{} = {}".format, carried, self.pick(buffers, count)))
        if kind == "if":
            results = self.start(count, f"scf.if {self.condition()} -> ({types}) {{")
            self.arm(buffers, depth, count, "} else {")
            self.arm(buffers, depth, count, "}")
        elif kind == "for":
            head = f"{self.name()} = %c0 to %c{self.random.choice('0133')} step %c1"
            results = self.start(count, f"scf.for {head} iter_args({inits}) -> ({types}) {{")
            self.arm(buffers + carried, depth, count, "}")
        elif kind == "while":
            passed = [self.name() for _ in range(self.random.randint(1, 3))]
            signature = f"({types}) -> ({_types(len(passed))})"
            results = self.start(len(passed), f"scf.while ({inits}) : {signature} {{")
            values = self.pick(self.statements(buffers + carried, depth), len(passed))
            self.lines += [f"scf.condition({self.condition()}) {_typed(values)}", "} do {"]
            self.lines.append(_label(self.name("^b"), passed))
            self.arm(buffers + passed, depth, count, "}")
        else:
            results = self.start(count, f"scf.execute_region -> ({types}) {{")
            self.blocks(buffers, depth, count, "scf.yield")
            self.lines.append("}")
        return results

    def blocks(self, buffers: list[str], depth: int, count: int, leave: str) -> None:
        """Any graph of blocks in which each can get out: irreducible, or unreachable in part."""
        size, random = self.random.randint(1, 6), self.random
        labels = [self.name("^b") for _ in range(size)]
        arguments = [
            [self.name() for _ in range(random.randint(0, 2) * (i > 0))] for i in range(size)
        ]
        successors: list[list[int]] = []
        for i in range(size):
            ahead = (
                [random.randrange(i + 1, size)] if i + 1 < size and random.random() < 0.9 else []
            )
            successors.append(
                ahead + [random.randrange(1, size) for _ in ahead if random.random() < 0.7]
            )
        reachable = _reached(successors, None)
        defined: dict[int, list[str]] = {}
        for i in range(size):
            above = [j for j in range(i) if i in reachable and i not in _reached(successors, j)]
            visible = buffers + [value for j in above for value in defined[j]]
            self.lines += [_label(labels[i], arguments[i])] * (i > 0)
            known = self.statements(visible + arguments[i], depth)
            defined[i] = known[len(visible) :]
            jumps = [(labels[j], self.pick(known, len(arguments[j]))) for j in successors[i]]
            targets = ", ".join(f"{to}({_typed(values)})" if values else to for to, values in jumps)
            if len(jumps) == 2:
                self.lines.append(f"cf.cond_br {self.condition()}, {targets}")
            else:
                values = self.pick(known, count)
                self.lines.append(f"cf.br {targets}" if jumps else f"{leave} {_typed(values)}")


def _reached(successors: list[list[int]], avoided: int | None) -> list[int]:
    found = [0] * (avoided != 0)
    for block in found:
        found += {j: None for j in successors[block] if j not in found and j != avoided}
    return found


def _types(count: int) -> str:
    return ", ".join([M] * count)


def _typed(values: list[str]) -> str:
    return f"{', '.join(values)} : {_types(len(values))}" if values else ""


def _label(label: str, arguments: list[str]) -> str:
    return f"{label}({', '.join(f'{name}: {M}' for name in arguments)}):"


_HELPERS = f"""
func.func private @coin(%state: {STATE}) -> i1 {{
  %a = arith.constant 1103515245 : i32
  %b = arith.constant 12345 : i32
  %old = memref.load %state[] : {STATE}
  %scaled = arith.muli %old, %a : i32
  %new = arith.addi %scaled, %b : i32
  memref.store %new, %state[] : {STATE}
  %heads = arith.cmpi slt, %new, %b : i32
  return %heads : i1
}}
func.func private @mix(%state: {STATE}, %buffer: {M}) {{
  %c0 = arith.constant 0 : index
  %old = memref.load %state[] : {STATE}
  %value = memref.load %buffer[%c0] : {M}
  %new = arith.addi %old, %value : i32
  memref.store %new, %state[] : {STATE}
  return
}}
"""


def aliasing_program(seed: int) -> str:
    random, callees, lines = Random(seed), list[int](), [_HELPERS]
    last = random.randint(0, 2)
    for i in range(last + 1):
        function, count = _Function(random, list(callees), 6), random.randint(1, 3)
        name = "@main" if i == last else f"private @f{i}"
        lines.append(f"func.func {name}(%state: {STATE}, %x: {M}, %y: {M}) -> ({_types(count)}) {{")
        lines += [f"%c{n} = arith.constant {n} : index" for n in (0, 1, 3)]
        buffers = ["%x", "%y"] if random.random() < 0.6 else [function.allocate()]
        function.blocks(buffers, 1, count, "return")
        lines += [*function.lines, "}"]
        callees.append(count)
    return "\n".join(lines)
