"""Writes lines of a function, and picks operands among the values that are in scope."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from random_programs.choices import Choices
from random_programs.program import Function, Scope, Weights
from random_programs.values import READ_ONLY, Index, Part, Shape, Value, listed

Test = Callable[[Value], bool]


class Builder:
    """A writer picks and makes values of one `kind`. Those of a function share its state."""

    kind = ""
    statement_weights: dict[str, int] = {}

    def __init__(self, function: Function) -> None:
        self.function, self.program = function, function.program
        self.choose: Choices = function.program.choose

    @classmethod
    def weights(cls) -> Weights:
        return {getattr(cls, name): weight for name, weight in cls.statement_weights.items()}

    def on(self, kind: str) -> Any:
        """The writer for values of this kind."""
        return self.function.writers.get(kind, self)

    def any_writer(self) -> Any:
        return self.choose.one_of(list(self.function.writers.values()))

    @property
    def scopes(self) -> list[Scope]:
        return self.function.scopes

    def new_name(self, prefix: str = "%v") -> str:
        return self.program.new_name(prefix)

    def named_like(self, slots: Sequence[Value]) -> list[Value]:
        return [replace(slot, name=self.new_name()) for slot in slots]

    def line(self, text: str) -> None:
        self.function.blocks[-1].append(text)

    def op(self, text: str) -> str:
        self.line(f"{(name := self.new_name())} = {text}")
        return name

    def make(self, like: Value, text: str, **changes: Any) -> Value:
        """Writes an op with one result of the type of `like`, which `{}` in `text` stands for."""
        like = replace(like, **changes)
        return replace(like, name=self.op(text.replace("{}", like.type)))

    def keep(self, value: Value) -> Value:
        """Offers `value` to later statements."""
        if value not in self.scopes[-1].values:
            self.scopes[-1].values.append(value)
        self.function.unread[value.name] = None
        return value

    def mark_read(self, value: Value) -> None:
        self.function.unread.pop(value.name, None)

    @contextmanager
    def scope(self, *indices: Index) -> Iterator[None]:
        self.scopes.append(Scope(indices=list(indices)))
        yield
        self.scopes.pop()

    @contextmanager
    def region(
        self, opening: str, *indices: Index, closing: str = "", may_branch: bool = False
    ) -> Iterator[None]:
        function = self.function
        outer = function.blocks, function.may_branch
        function.blocks, function.may_branch = [[]], may_branch
        with self.scope(*indices):
            yield
        lines = self.region_lines()
        function.blocks, function.may_branch = outer
        function.blocks[-1] += [f"{opening} {{", *lines, f"}}{closing}"]

    def region_lines(self) -> list[str]:
        """Blocks stand in any order, so that higher in the text does not mean earlier."""
        first, *rest = self.function.blocks
        return [f"  {line}" for block in (first, *self.choose.shuffled(rest)) for line in block]

    @contextmanager
    def concurrently(self, written: Value | None = None) -> Iterator[None]:
        """In here older buffers are only read, and those that may alias `written` are hidden."""

        def shared(value: Value) -> bool:
            is_buffer = value.kind == "memref"
            return not (is_buffer and written and value.base in (None, written.base))

        def limited(value: Value) -> Value:
            return value.with_roots(READ_ONLY) if value.kind == "memref" else value

        function = self.function
        outer = function.scopes, function.is_concurrent
        function.is_concurrent = True
        function.scopes = [
            Scope([limited(v) for v in old.values if shared(v)], old.indices, old.blanks)
            for old in function.scopes
        ]
        yield
        function.scopes, function.is_concurrent = outer

    def statements(self, most: int) -> None:
        for _ in range(self.choose.between(0, most)):
            self.statement()

    def statement(self) -> None:
        if self.program.statements_left > 0:
            kind, statement = self.program.next_statement()
            statement(self.on(kind))

    def constant(self, number: int, type_: str = "index") -> str:
        name = f"%c{number}" if type_ == "index" else f"%c{number}_{type_}"
        self.function.prologue[name] = f"arith.constant {number} : {type_}"
        return name

    def hidden(self, number: int) -> str:
        """An index that no pass can know."""
        text = f"arith.addi %zero, {self.constant(number)} : index"
        self.function.prologue[f"%n{number}"] = text
        return f"%n{number}"

    def hidden_flag(self, value: bool) -> str:
        predicate = "eq" if value else "ne"
        text = f"arith.cmpi {predicate}, %zero, {self.constant(0)} : index"
        self.function.prologue[f"%{predicate}"] = text
        return f"%{predicate}"

    def number(self, number: int) -> str:
        return self.hidden(number) if self.choose.chance(30) else self.constant(number)

    def index(self, most: int) -> str:
        varying = [i.name for scope in self.scopes for i in scope.indices if i.most <= most]
        if varying and self.choose.chance(65):
            return self.choose.one_of(varying)
        return self.number(self.choose.between(0, most))

    def position(self, value: Value) -> str:
        return f"{value}[{listed([self.index(size - 1) for size in value.shape])}]"

    def origin(self, value: Value) -> str:
        return f"{value}[{listed([self.constant(0)] * len(value.shape))}]"

    def condition(self) -> str:
        varying = [index for scope in self.scopes for index in scope.indices]
        if varying and self.choose.chance(50):
            predicate, one = self.choose.one_of(["eq", "ne"]), self.constant(1)
            return self.op(
                f"arith.cmpi {predicate}, {self.choose.one_of(varying).name}, {one} : index"
            )
        if self.choose.chance(50):
            return self.op(f"arith.trunci {self.scalar()} : i32 to i1")
        return self.hidden_flag(self.choose.chance(50))

    def visible(self, test: Test) -> list[Value]:
        return [value for scope in self.scopes for value in scope.values if test(value)]

    def pick(self, test: Test = lambda value: True) -> Value | None:
        """A value of this writer's kind. Half the time it is one that nothing has read yet."""
        return self.take(self.visible(lambda value: value.kind == self.kind and test(value)))

    def take(self, options: Sequence[Value]) -> Value | None:
        if not options:
            return None
        unread = [value for value in options if value.name in self.function.unread]
        value = self.choose.one_of((unread if self.choose.chance(55) and unread else options)[::-1])
        self.mark_read(value)
        return value

    def scalar(self) -> str:
        options = self.visible(lambda value: value.kind == "i32")
        if options and self.choose.chance(55):
            return str(self.take(options))
        return self.constant(self.choose.between(5, 12), "i32")

    def shaped(self, shape: Shape | None = None) -> Value:
        """A slot for a new tensor or buffer."""
        shape = self.choose.one_of(self.program.shapes) if shape is None else shape
        return Value(self.kind, shape, tuple(self.is_dynamic() for _ in shape))

    def is_dynamic(self) -> bool:
        return self.choose.chance(self.program.dynamic_percent)

    def sizes(self, like: Value) -> str:
        """The dynamic sizes of `like`, as operands."""
        return listed(
            [self.size(n) for n, hide in zip(like.shape, like.dynamic, strict=True) if hide]
        )

    def size(self, number: int) -> str:
        holders = self.visible(lambda value: number in value.shape)
        if not holders or not self.choose.chance(30):
            return self.hidden(number)
        holder = self.choose.one_of(holders)
        dim = self.constant(holder.shape.index(number))
        return self.op(f"{holder.kind}.dim {holder}, {dim} : {holder.type}")

    def part(self, whole: Value, wanted: Shape | None = None) -> Part:
        """A slice of `whole`. Where `wanted` has fewer dimensions, leading ones are dropped."""
        choose, lists, shape, kept = self.choose, ([], [], []), [], []
        dropped = 0 if wanted is None else len(whole.shape) - len(wanted)
        for dim, bound in enumerate(whole.shape):
            if wanted is not None:
                size = 1 if dim < dropped else wanted[dim - dropped]
            else:
                size = min(bound, choose.weighted({2: 9, bound: 8, 1: 6, 3: 3, 0: 1}))
            stride = 2 if 2 * size - 1 <= bound and choose.chance(25) else 1
            room = bound - (size - 1) * stride - 1 if size else 0
            drop = dim < dropped or (wanted is None and size == 1 and choose.chance(60))
            by_value = not size or choose.chance(30)
            lists[0].append(self.index(room) if by_value else choose.between(0, room))
            lists[1].append(self.size(size) if not drop and self.is_dynamic() else size)
            lists[2].append(
                self.hidden(stride) if self.is_dynamic() and choose.chance(30) else stride
            )
            if drop and self.kind == "memref":
                # MLIR's verifier mistakes a dropped dimension for an earlier one with its stride.
                lists[2][-1] = 1
            if not drop:
                shape.append(size)
                kept.append(dim)
        return Part(lists, tuple(shape), tuple(isinstance(lists[1][d], str) for d in kept), kept)

    def row(self, whole: Value, offset: str, height: int = 1) -> Part:
        """Rows of `whole`. A single one may lose its first dimension."""
        rank, sizes = len(whole.shape), [height, *whole.shape[1:]]
        kept = list(range(height == 1 and self.choose.chance(50), rank))
        lists = ([offset] + [0] * (rank - 1), sizes, [1] * rank)
        return Part(lists, tuple(sizes[d] for d in kept), (False,) * len(kept), kept)

    def source(self, shape: Shape, test: Test = lambda value: True) -> Value:
        """A tensor or buffer of this shape: an old one, a slice of one, or a new one."""
        if self.choose.chance(85) and (found := self.pick(lambda v: v.shape == shape and test(v))):
            return found
        if self.choose.chance(75) and (
            whole := self.pick(lambda value: value.has_slice(shape) and test(value))
        ):
            return self.slice_of(whole, self.part(whole, shape))
        return self.fresh(self.shaped(shape))

    def anything(self) -> Value:
        return self.pick() or self.keep(self.fresh(self.shaped()))

    def with_elements(self, test: Test = lambda value: True) -> Value:
        """`test` must hold for a new value of rank 1."""
        found = self.pick(lambda value: value.has_elements and test(value))
        return found or self.keep(self.fresh(self.shaped((3,))))

    def cast(self, value: Value, slot: Value) -> Value:
        if value.space != slot.space:
            text = f"memref.memory_space_cast {value} : {value.type} to {{}}"
            value = self.make(value, text, space=slot.space)
        if value.type == slot.type:
            return value
        text = f"{value.kind}.cast {value} : {value.type} to {{}}"
        fields = ("dynamic", "layout", "map", "is_ranked")
        return self.make(value, text, **{name: getattr(slot, name) for name in fields})

    def made_static(self, value: Value) -> Value:
        return self.cast(value, value.with_static_shape())

    def fresh(self, like: Value) -> Value:
        """A new tensor or buffer with every element defined."""
        raise NotImplementedError

    def slice_of(self, whole: Value, part: Part) -> Value:
        raise NotImplementedError
