"""Writes one function as text, and knows which values are in scope and their run-time shapes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Shape = tuple[int, ...]


class Choices:
    """The choice 0 is always the plainest, so that shrinking leads to small programs."""

    def __init__(self, below: Callable[[int], int]) -> None:
        self.below = below

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def one_of(self, options: Sequence[Any]) -> Any:
        return options[self.below(len(options))]

    def weighted(self, weights: dict[Any, int]) -> Any:
        return self.one_of([option for option, weight in weights.items() for _ in range(weight)])

    def shuffled(self, items: Sequence[Any]) -> list[Any]:
        rest = list(items)
        return [rest.pop(self.below(len(rest))) for _ in items]


@dataclass(frozen=True, eq=False)
class Value:
    """An `i32`, a tensor or a memref. With no name it is a slot: what a region may hand over."""

    kind: str = "i32"
    shape: Shape = ()
    """The sizes at run time, also those that the type hides."""
    dynamic: tuple[bool, ...] = ()
    name: str = ""
    element: str = "i32"
    layout: tuple[int | None, ...] | None = None
    """The offset and then the strides. None is the identity."""
    roots: frozenset[str] = frozenset()
    """What a buffer may alias that limits its use: see `buffers.py`."""
    base: str | None = None
    """The allocation of a buffer, where that is certain."""
    owned: bool = False
    """The receiver of this slot must free the buffer."""

    @property
    def type(self) -> str:
        if self.kind == "i32":
            return "i32"
        sizes = ["?" if hide else n for n, hide in zip(self.shape, self.dynamic, strict=True)]
        text = "".join(f"{size}x" for size in sizes) + self.element
        if self.layout is not None:
            offset, *strides = ["?" if n is None else n for n in self.layout]
            text += f", strided<[{listed(strides)}], offset: {offset}>"
        return f"{self.kind}<{text}>"

    def __str__(self) -> str:
        return self.name


class Index(NamedTuple):
    """An `index` value that lies between 0 and `most`."""

    name: str
    most: int


class Part(NamedTuple):
    """A slice. Each entry of its lists is a number or the name of a value."""

    lists: tuple[list[Any], list[Any], list[Any]]
    shape: Shape
    dynamic: tuple[bool, ...]
    kept: list[int]

    def __str__(self) -> str:
        return " ".join(f"[{listed(entries)}]" for entries in self.lists)


@dataclass
class Scope:
    values: list[Value] = field(default_factory=list)
    indices: list[Index] = field(default_factory=list)
    extras: list[Value] = field(default_factory=list)
    """Values that are no ordinary operands: empty tensors, and buffers that hold buffers."""
    to_free: list[Value] = field(default_factory=list)


class Module:
    def __init__(self, choose: Choices) -> None:
        self.choose = choose
        self.lines: list[str] = []
        self.functions: list[Any] = []
        self.statements_left = choose.between(3, 14)
        # Each program has a style, so that rare things meet each other.
        self.dynamic_percent = choose.one_of([0, 0, 15, 50])
        self.free_percent = choose.one_of([0, 100, 0, 50])
        self.shapes = [self._shape() for _ in range(choose.one_of([1, 1, 2]))]
        self.weights: dict[str, int] = {}

    def _shape(self) -> Shape:
        rank = self.choose.weighted({1: 8, 2: 10, 3: 2, 0: 1})
        sizes = {4: 12, 2: 6, 3: 6, 6: 2, 1: 3, 0: 1}
        if self.choose.chance(40):
            return (self.choose.weighted(sizes),) * rank
        return tuple(self.choose.weighted(sizes) for _ in range(rank))


def listed(items: Sequence[Any]) -> str:
    return ", ".join(map(str, items))


def types(values: Sequence[Value]) -> str:
    return listed([value.type for value in values])


def typed(values: Sequence[Value]) -> str:
    return f"{listed(values)} : {types(values)}" if values else ""


class Builder:
    """Every function takes `%zero`, which hides numbers from the passes, and `%fuel`."""

    kind = ""
    statement_weights: dict[str, int] = {}

    def __init__(self, module: Module, name: str) -> None:
        self.module, self.choose, self.name = module, module.choose, name
        self.prologue: dict[str, str] = {}
        self.blocks: list[list[str]] = [[]]
        self.scopes = [Scope()]
        self.unread: dict[str, None] = {}
        self.may_branch = True
        self._count = 0

    def new_name(self, prefix: str = "%v") -> str:
        self._count += 1
        return f"{prefix}{self._count}"

    def line(self, text: str) -> None:
        self.blocks[-1].append(text)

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
        self.unread[value.name] = None
        return value

    @contextmanager
    def scope(self, *indices: Index) -> Iterator[None]:
        self.scopes.append(Scope(indices=list(indices)))
        yield
        self.scopes.pop()

    @contextmanager
    def region(self, opening: str, *indices: Index, may_branch: bool = False) -> Iterator[None]:
        outer, self.blocks, self.may_branch = (self.blocks, self.may_branch), [[]], may_branch
        with self.scope(*indices):
            yield
        lines = self.region_lines()
        self.blocks, self.may_branch = outer
        self.blocks[-1] += [f"{opening} {{", *lines, "}"]

    def region_lines(self) -> list[str]:
        """Blocks stand in any order, so that higher in the text does not mean earlier."""
        first, *rest = self.blocks
        return [f"  {line}" for block in (first, *self.choose.shuffled(rest)) for line in block]

    def statements(self, most: int) -> None:
        for _ in range(self.choose.between(0, most)):
            self.statement()

    def statement(self) -> None:
        module = self.module
        if module.statements_left > 0:
            module.statements_left -= 1
            if not module.weights:
                for name, weight in self.statement_weights.items():
                    module.weights[name] = weight * self.choose.one_of([1, 1, 0, 3])
                module.weights["insert"] += 1
            getattr(self, self.choose.weighted(module.weights))()

    def constant(self, number: int, type_: str = "index") -> str:
        name = f"%c{number}" if type_ == "index" else f"%k{number}"
        self.prologue[name] = f"arith.constant {number} : {type_}"
        return name

    def hidden(self, number: int) -> str:
        """An index that no pass can know."""
        self.prologue[f"%n{number}"] = f"arith.addi %zero, {self.constant(number)} : index"
        return f"%n{number}"

    def number(self, number: int) -> str:
        return self.hidden(number) if self.choose.chance(30) else self.constant(number)

    def index(self, most: int) -> str:
        varying = [i.name for scope in self.scopes for i in scope.indices if i.most <= most]
        if varying and self.choose.chance(65):
            return self.choose.one_of(varying)
        return self.number(self.choose.between(0, most))

    def position(self, value: Value) -> str:
        return f"{value}[{listed([self.index(size - 1) for size in value.shape])}]"

    def condition(self) -> str:
        varying = [index for scope in self.scopes for index in scope.indices]
        if varying and self.choose.chance(50):
            predicate, one = self.choose.one_of(["eq", "ne"]), self.constant(1)
            return self.op(
                f"arith.cmpi {predicate}, {self.choose.one_of(varying).name}, {one} : index"
            )
        if self.choose.chance(50):
            return self.op(f"arith.trunci {self.scalar()} : i32 to i1")
        predicate = self.choose.one_of(["eq", "ne"])
        self.prologue[f"%{predicate}"] = (
            f"arith.cmpi {predicate}, %zero, {self.constant(0)} : index"
        )
        return f"%{predicate}"

    def visible(self, test: Callable[[Value], bool]) -> list[Value]:
        return [value for scope in self.scopes for value in scope.values if test(value)]

    def pick(self, test: Callable[[Value], bool] = lambda value: True) -> Value | None:
        """A tensor or buffer in scope. Half the time it is one that nothing has read yet."""
        return self.take(self.visible(lambda value: value.kind != "i32" and test(value)))

    def take(self, options: Sequence[Value]) -> Value | None:
        if not options:
            return None
        unread = [value for value in options if value.name in self.unread]
        value = self.choose.one_of((unread if self.choose.chance(55) and unread else options)[::-1])
        self.unread.pop(value.name, None)
        return value

    def scalar(self) -> str:
        options = self.visible(lambda value: value.kind == "i32")
        if options and self.choose.chance(55):
            return str(self.take(options))
        return self.constant(self.choose.between(5, 12), "i32")

    def shaped(self, shape: Shape | None = None) -> Value:
        """A slot for a new tensor or buffer."""
        shape = self.choose.one_of(self.module.shapes) if shape is None else shape
        return Value(self.kind, shape, tuple(self.is_dynamic() for _ in shape))

    def is_dynamic(self) -> bool:
        return self.choose.chance(self.module.dynamic_percent)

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
        return self.op(f"{self.kind}.dim {holder}, {dim} : {holder.type}")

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

    def source(self, shape: Shape, test: Callable[[Value], bool] = lambda value: True) -> Value:
        """A tensor or buffer of this shape: an old one, a slice of one, or a new one."""
        if self.choose.chance(85) and (found := self.pick(lambda v: v.shape == shape and test(v))):
            return found
        if self.choose.chance(75) and (whole := self.pick(lambda v: holds(v, shape) and test(v))):
            return self.slice_of(whole, self.part(whole, shape))
        return self.fresh(self.shaped(shape))

    def anything(self) -> Value:
        return self.pick() or self.keep(self.fresh(self.shaped()))

    def with_elements(self, test: Callable[[Value], bool] = lambda value: True) -> Value:
        found = self.pick(lambda value: 0 not in value.shape and test(value))
        return found or self.keep(self.fresh(self.shaped((3,))))

    def cast(self, value: Value, slot: Value) -> Value:
        if value.type == slot.type:
            return value
        text = f"{self.kind}.cast {value} : {value.type} to {{}}"
        return self.make(value, text, dynamic=slot.dynamic, layout=slot.layout)

    def fresh(self, like: Value) -> Value:
        """A new tensor or buffer with every element defined."""
        raise NotImplementedError

    def slice_of(self, whole: Value, part: Part) -> Value:
        raise NotImplementedError


def holds(whole: Value, shape: Shape) -> bool:
    """Whether `whole` has a slice of this shape."""
    dropped = len(whole.shape) - len(shape)
    padded = (1,) * dropped + shape
    return dropped >= 0 and bool(whole.shape) and all(map(int.__le__, padded, whole.shape))
