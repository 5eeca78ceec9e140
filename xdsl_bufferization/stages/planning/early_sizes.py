"""Computes the sizes of buffers where their pool is allocated, above the ops that first gave them.

A size may be sane only under the conditions that its allocation stood under, so they come along:

    %runs = arith.cmpi slt, %start, %end : index
    %bytes = arith.select %runs, %bytes_of_a, %c0 : index
    %arena = memref.alloc(%bytes)
    scf.for %i = %start to %end step %c1 { %a = memref.view %arena ... }
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple, cast

from xdsl.dialects.arith import SignlessIntegerBinaryOperation
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.size_guards import guard_of_region
from xdsl_bufferization.analysis.sizes import (
    MOST_BYTES,
    OTHER_INTEGER_OPS,
    Size,
    SizeOrigin,
    Sizes,
    is_arithmetic,
    never_fails,
    round_up,
)
from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.guards import ALWAYS, Guard
from xdsl_bufferization.interfaces.ownership import FlagBuilder
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import allocation_model

_LONGEST_CHAIN = 48
"""How many ops of arithmetic in a row are repeated in order to know a size earlier."""
_INDEX = IndexType()


class _Recipe(NamedTuple):
    """How an unknown follows from its *inputs*: the values that arithmetic cannot give."""

    latest_input: SSAValue | None
    """All inputs are in scope where this one is."""
    steps: int = 0
    """0 for an input."""
    is_usable: bool = True
    """False if an input is a tensor, or a view of an allocation, which may yet move down."""


class SizeInputs:
    """Where in one function each unknown can be computed."""

    def __init__(self, aliases: Aliases, sizes: Sizes) -> None:
        self.sizes, self._aliases = sizes, aliases
        self._recipes: dict[int, _Recipe] = {}

    def is_known_before(self, unknown: int, anchor: Operation) -> bool:
        latest, _, is_usable = self._recipe(unknown)
        if is_usable and (latest is None or self._aliases.order.is_available(latest, anchor)):
            return True
        return self.is_at_hand(unknown, anchor)

    def is_at_hand(self, unknown: int, anchor: Operation) -> bool:
        """Whether the program has already computed it."""
        origin = self.sizes.origins[unknown]
        # What follows from constants alone may have been seen outside an isolated region.
        if not isinstance(origin, SSAValue) or self._recipe(unknown).latest_input is None:
            return False
        return self._aliases.order.is_available(origin, anchor)

    def _recipe(self, unknown: int) -> _Recipe:
        if unknown not in self._recipes:
            for component in components([unknown], self._unsolved_operands):
                for one in component:
                    self._recipes[one] = self._solve(one)
        return self._recipes[unknown]

    def _operands(self, unknown: int) -> list[int] | None:
        """The unknowns among the operands of its op, if that op may be repeated anywhere."""
        origin = self.sizes.origins[unknown]
        op = origin.owner if isinstance(origin, SSAValue) else None
        if not isinstance(op, Operation) or not _can_repeat(op):
            return None
        return [other for value in op.operands for other in self.sizes.of(value).unknowns]

    def _unsolved_operands(self, unknown: int) -> list[int]:
        return [other for other in self._operands(unknown) or () if other not in self._recipes]

    def _solve(self, unknown: int) -> _Recipe:
        origin = self.sizes.origins[unknown]
        if not isinstance(origin, SSAValue):
            buffer, _ = origin
            stays = is_buffer(buffer) and allocation_model(self._aliases.root(buffer)) is None
            return _Recipe(buffer, is_usable=stays)
        operands = self._operands(unknown)
        # Only in unreachable code is a value defined in terms of itself.
        if operands is None or any(other not in self._recipes for other in operands):
            return _Recipe(origin)
        parts = [self._recipes[other] for other in operands]
        steps = 1 + max((part.steps for part in parts), default=0)
        if steps > _LONGEST_CHAIN:
            return _Recipe(origin)
        inputs = [part.latest_input for part in parts if part.latest_input is not None]
        latest = max(inputs, key=self._aliases.order.defined_at, default=None)
        return _Recipe(latest, steps, all(part.is_usable for part in parts))


def _can_repeat(op: Operation) -> bool:
    types = (*op.operand_types, *op.result_types)
    if not all(isinstance(type_, IndexType | IntegerType) for type_ in types):
        return False
    return type(op) in OTHER_INTEGER_OPS or never_fails(op) or _may_divide_by_zero(op)


def _may_divide_by_zero(op: Operation) -> bool:
    return is_arithmetic(op) and op.name.startswith("arith.") and not never_fails(op)


def guards_between(place: Operation, op: Operation) -> list[Guard | None]:
    """What must hold for `op` to run once `place`, which dominates it, does.

    `None` stands for a condition that is not known.
    """
    guards: list[Guard | None] = []
    while (block := block_of(op)) is not place.parent:
        if block.prev_block is not None:
            guards.append(None)
        if block.parent is block_of(place).parent:
            break
        op = cast(Operation, block.parent_op())
        guards.append(guard_of_region(op, cast(Region, block.parent)))
    return [guard for guard in guards if guard is not ALWAYS]


class EarlySizes:
    """Computes what is known right before `anchor`, each value once, and folds constants.

    With `arguments`, `builder` stands in another function, and `arguments` gives its values for
    the inputs.
    """

    def __init__(
        self,
        inputs: SizeInputs,
        anchor: Operation,
        builder: BufferBuilder,
        arguments: Callable[[SizeOrigin], SSAValue] | None = None,
    ) -> None:
        self._inputs, self.sizes, self.anchor = inputs, inputs.sizes, anchor
        self.builder, self._arguments = builder, arguments
        self._values: dict[Hashable, SSAValue] = {}
        self._conditions: dict[Block, tuple[list[SSAValue], bool]] = {}
        """For a block, what holds if it runs, and whether that is enough for it to run."""

    def knows(self, size: Size) -> bool:
        return all(self._inputs.is_known_before(one, self.anchor) for one in size.unknowns)

    def knows_guard(self, guard: Guard | None) -> bool:
        return guard is not None and all(self.knows(self.sizes.of(v)) for v in guard.inputs)

    def value(self, size: Size, type_: Attribute = _INDEX) -> SSAValue:
        """For a size that it `knows`."""
        factors = [self._unknown(unknown) for unknown in size.unknowns]
        if size.factor != 1 or not factors:
            factors.append(self.constant(size.factor, type_))
        return reduce(lambda a, b: self._apply(arith.MuliOp, a, b), factors)

    def bytes(self, size: Size) -> Index:
        if not size.unknowns:
            return size.factor
        # It is negative only where the buffer is not made, as after an assertion that fails.
        elements = self._apply(arith.MaxSIOp, self.value(Size(1, size.unknowns)), 0)
        return self._apply(arith.MuliOp, elements, size.factor)

    def where_needed(self, size: Index, op: Operation) -> Index:
        """`size` if `op` may come to run, and else 0."""
        if isinstance(size, int):
            return size
        block = block_of(op)
        if block not in self._conditions:
            guards = guards_between(self.anchor, op)
            known = [cast(Guard, guard) for guard in guards if self.knows_guard(guard)]
            self._conditions[block] = list(map(self._holds, known)), len(known) == len(guards)
        conditions, is_complete = self._conditions[block]
        for condition in conditions:
            size = self.select(condition, size, 0)
        if is_complete:
            return size
        # It may be anything, and must not make the offsets of the other buffers wrap around.
        return self._apply(arith.MinUIOp, size, MOST_BYTES)

    def _holds(self, guard: Guard) -> SSAValue:
        early = {value: self.value(self.sizes.of(value), value.type) for value in guard.inputs}

        def use_early_inputs(op: Operation) -> None:
            op.operands = [early.get(value, value) for value in op.operands]
            if self.builder.on_insert is not None:
                self.builder.on_insert(op)

        flags = FlagBuilder(self.builder.anchor, self.builder.allocator, use_early_inputs)
        condition = flags.value(guard.build(flags))
        return early.get(condition, condition)

    def _unknown(self, unknown: int) -> SSAValue:
        if unknown not in self._values:
            self._values[unknown] = self._compute(unknown)
        return self._values[unknown]

    def _compute(self, unknown: int) -> SSAValue:
        origin = self.sizes.origins[unknown]
        if isinstance(origin, SSAValue) and not self._inputs.is_at_hand(unknown, self.anchor):
            return self._repeat(cast(Operation, origin.owner))
        if self._arguments is not None:
            return self._arguments(origin)
        if isinstance(origin, SSAValue):
            return origin
        return self.builder.index(self.builder.size(*origin))

    def _repeat(self, op: Operation) -> SSAValue:
        operands = [self.value(self.sizes.of(v), v.type) for v in op.operands]
        if _may_divide_by_zero(op):
            # Where the divisor is 0, the original never gave a result.
            divisor = operands[1]
            zero, one = (self.constant(n, divisor.type) for n in (0, 1))
            is_zero = self.compare("eq", divisor, zero)
            operands[1] = self.builder.index(self.select(is_zero, one, divisor))
        return self.builder.remake(op, operands, op.result_types).results[0]

    # Arithmetic

    def constant(self, number: int, type_: Attribute = _INDEX) -> SSAValue:
        attribute = IntegerAttr(number, cast(IntegerType | IndexType, type_))
        return self.once(attribute, lambda: arith.ConstantOp(attribute))

    def index(self, index: Index) -> SSAValue:
        return self.constant(index) if isinstance(index, int) else index

    def once(self, key: Hashable, make: Callable[[], Operation]) -> SSAValue:
        if key not in self._values:
            self._values[key] = self.builder.insert(make()).results[0]
        return self._values[key]

    def _apply(self, kind: type[SignlessIntegerBinaryOperation], a: Index, b: Index) -> SSAValue:
        left, right = self.index(a), self.index(b)
        return self.once((kind, left, right), lambda: kind(left, right))

    def compare(self, predicate: str, a: Index, b: Index) -> SSAValue:
        left, right = self.index(a), self.index(b)
        return self.once((predicate, left, right), lambda: arith.CmpiOp(left, right, predicate))

    def select(self, condition: SSAValue, a: Index, b: Index) -> Index:
        if a == b:
            return a
        operands = condition, self.index(a), self.index(b)
        return self.once(operands, lambda: arith.SelectOp(*operands))

    def add(self, a: Index, b: Index) -> Index:
        if isinstance(a, int) and isinstance(b, int):
            return a + b
        return b if a == 0 else self._apply(arith.AddiOp, a, b)

    def round_up(self, size: Index, alignment: int) -> Index:
        if isinstance(size, int):
            return round_up(size, alignment)
        return self._apply(arith.AndIOp, self.add(size, alignment - 1), -alignment)

    def highest(self, ends: Iterable[Index]) -> Index:
        distinct: Sequence[Index] = list(dict.fromkeys(ends))
        static = max((end for end in distinct if isinstance(end, int)), default=0)
        values: list[Index] = [end for end in distinct if not isinstance(end, int)]
        if static or not values:
            values.append(static)
        return reduce(lambda a, b: self._apply(arith.MaxUIOp, a, b), values)
