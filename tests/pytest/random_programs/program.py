"""The state of a program, and of each of its functions, while it is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from random_programs.choices import Choices
from random_programs.values import Index, Shape, Value

Statement = Callable[[Any], object]
"""Takes the writer of tensors or that of buffers, and adds a few ops to its function."""
Weights = dict[Statement, int]


class Program:
    """Each program has a style, so that rare things meet each other."""

    def __init__(
        self, choose: Choices, writers: Sequence[type], themes: dict[str, dict[str, Weights]]
    ) -> None:
        self.choose, self.writers, self.themes = choose, writers, themes
        self.lines: list[str] = []
        self.script: list[str] = []
        """The ops outside any function."""
        self.helpers: list[Function] = []
        self.hard_to_free: dict[str, None] = {}
        """What the program does for which deallocation may refuse it."""
        self.statements_left = choose.between(2, 10)
        self.dynamic_percent = choose.one_of([0, 0, 15, 50])
        self.free_percent = choose.one_of([0, 100, 0, 50])
        self.shapes = [self._shape() for _ in range(choose.one_of([1, 1, 2]))]
        self._common = self._skewed({writer.kind: writer.weights() for writer in writers})
        for writer in writers:
            self._common[writer.kind, writer.insert] += 1
        self._special = [weights for weights in map(self._flat, themes.values()) if weights]
        self._count = 0

    def _shape(self) -> Shape:
        rank = self.choose.weighted({1: 8, 2: 10, 3: 2, 0: 1})
        sizes = {4: 12, 2: 6, 3: 6, 6: 2, 1: 3, 0: 1}
        if self.choose.chance(40):
            return (self.choose.weighted(sizes),) * rank
        return tuple(self.choose.weighted(sizes) for _ in range(rank))

    def _flat(self, by_kind: dict[str, Weights]) -> dict[tuple[str, Statement], int]:
        return {
            (writer.kind, statement): weight
            for writer in self.writers
            for statement, weight in by_kind.get(writer.kind, {}).items()
        }

    def _skewed(self, by_kind: dict[str, Weights]) -> dict[tuple[str, Statement], int]:
        weights = self._flat(by_kind)
        return {key: weight * self.choose.one_of([1, 1, 0, 3]) for key, weight in weights.items()}

    def next_statement(self) -> tuple[str, Statement]:
        """A statement, and the kind of writer that it takes."""
        self.statements_left -= 1
        is_special = self._special and self.choose.chance(45)
        return self.choose.weighted(
            self.choose.one_of(self._special) if is_special else self._common
        )

    def new_name(self, prefix: str) -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def declare(self, name: str, line: str) -> None:
        """Adds the definition of a symbol, unless there is one."""
        if not any(f"{name} " in old or f"{name}(" in old for old in self.lines if old[0] != " "):
            self.lines.insert(0, line)


@dataclass
class Scope:
    values: list[Value] = field(default_factory=list)
    indices: list[Index] = field(default_factory=list)
    blanks: list[Value] = field(default_factory=list)
    """Empty tensors, which may only be destinations."""
    holders: list[Value] = field(default_factory=list)
    """Buffers that hold one buffer. Each has its own name, and the type of what it holds."""
    to_free: list[Value] = field(default_factory=list)


class Function:
    """Every function takes `%zero`, which hides numbers from the passes, and `%fuel`."""

    def __init__(self, program: Program, name: str) -> None:
        self.program, self.name = program, name
        self.writers = {writer.kind: writer(self) for writer in program.writers}
        self.parameters: Sequence[Value] = ()
        self.results: Sequence[Value] | None = None
        """The slots of its results, where they are fixed before the body is written."""
        self.prologue: dict[str, str] = {}
        self.body: list[list[str]] = [[]]
        self.blocks = self.body
        """Those of the region that is being written."""
        self.scopes = [Scope()]
        self.unread: dict[str, None] = {}
        self.may_branch = True
        self.may_recurse = True
        self.has_stack = True
        self.is_concurrent = False
        """Whether other iterations or tasks may run beside the ops that are being written."""
        self.is_finished = False
