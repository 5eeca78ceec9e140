"""Models of ops that pass control, and values with it: regions, loops, branches and calls."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from xdsl_bufferization.interfaces.data import Access, Model
from xdsl_bufferization.interfaces.slices import Index
from xdsl_bufferization.ir.raw import operands_of, successors_of


class Jump(NamedTuple):
    """Control may pass from `op` to `target`, and hands operands of `op` to `receivers`."""

    op: Operation
    """An op with regions as it starts, or a terminator."""
    target: Block | None
    """`None` leaves the op with regions. The receivers are then its results."""
    first: int
    """The index of the operand that goes to the first receiver. The others follow it."""
    receivers: Sequence[SSAValue]
    """The last arguments or results, but for a loop's `arguments_after`. Passes may add more."""

    @property
    def values(self) -> Sequence[SSAValue]:
        return operands_of(self.op)[self.first : self.first + len(self.receivers)]


def exits(region: Region) -> list[Operation]:
    """The terminators that leave `region`."""
    last_ops = [block.last_op for block in region.blocks]
    return [
        op
        for op in last_ops
        if op is not None and not successors_of(op) and op.has_trait(IsTerminator)
    ]


class ControlModel(Model):
    """An op that only passes control and values on. Its terminators need no model."""

    def jumps(self, op: Operation) -> Sequence[Jump]:
        """Every way in which control enters, repeats or leaves the op."""
        raise NotImplementedError

    def accesses(self, op: Operation) -> Sequence[Access]:
        """What it does with the operands that no jump hands on."""
        return [Access.READ] * len(operands_of(op))


class RegionModel(ControlModel):
    """An op that runs at most one of its regions, once, and whose results are what that yields."""

    def takes_new_ops(self, op: Operation) -> bool:
        """Whether ops may be added to its regions. If not, what they need is built before it."""
        return True

    def jumps(self, op: Operation) -> Sequence[Jump]:
        jumps: list[Jump] = []
        for region in op.regions:
            jumps.append(Jump(op, region.first_block, len(operands_of(op)), ()))
            jumps += [Jump(end, None, 0, op.results) for end in exits(region)]
        return jumps


class LoopModel(RegionModel):
    """A loop whose iterations run one after the other, perhaps none.

    By default it is shaped as `scf.for`: with N results, its last N operands are the initial
    values, the last N arguments of its block carry them, and its terminator yields the next ones.
    Where other operands or block arguments follow those, say how many.
    """

    operands_after = arguments_after = 0

    def __init__(self, *, operands_after: int = 0, arguments_after: int = 0) -> None:
        self.operands_after, self.arguments_after = operands_after, arguments_after

    def is_parallel(self, op: Operation) -> bool:
        """Whether iterations may run at the same time."""
        return False

    def always_runs(self, op: Operation) -> bool:
        """Whether it is sure to make at least one iteration."""
        return False

    def ranges(self, op: Operation) -> Sequence[tuple[Index, Index, Index]] | None:
        """The start, end and step of each first argument of its block, if it counts through them.

        Passes prove with them that tiles are apart, and give each parallel iteration its scratch.
        """
        return None

    def jumps(self, op: Operation) -> Sequence[Jump]:
        body, count = op.regions[0].first_block, len(op.results)
        assert body is not None
        end = len(body.args) - self.arguments_after
        carried = body.args[end - count : end]
        sources = [(op, self.operands_after), *[(last, 0) for last in exits(op.regions[0])]]
        return [
            Jump(source, target, len(operands_of(source)) - after - count, receivers)
            for source, after in sources
            for target, receivers in ((body, carried), (None, op.results))
        ]


class ParallelLoopModel(LoopModel):
    """A loop whose iterations may run at the same time. It carries nothing between them."""

    def is_parallel(self, op: Operation) -> bool:
        return True

    def jumps(self, op: Operation) -> Sequence[Jump]:
        return [
            Jump(source, target, len(operands_of(source)), ())
            for source in (op, *exits(op.regions[0]))
            for target in (op.regions[0].first_block, None)
        ]


class BranchModel(ControlModel):
    """A terminator whose last operands are the arguments of its successors, in their order."""

    def jumps(self, op: Operation) -> Sequence[Jump]:
        blocks = successors_of(op)
        first = len(operands_of(op)) - sum(len(block.args) for block in blocks)
        jumps: list[Jump] = []
        for block in blocks:
            jumps.append(Jump(op, block, first, block.args))
            first += len(block.args)
        return jumps


class CallModel(Model):
    """A call of a `func.func`. Its operands are the arguments, and its results the function's.

    Passes add and remove both, so they must be variadic.
    """

    def callee(self, op: Operation) -> SymbolRefAttr | None:
        """`None` for an indirect call, whose first operand is the function."""
        symbol = op.get_attr_or_prop("callee")
        return symbol if isinstance(symbol, SymbolRefAttr) else None

    def accesses(self, op: Operation) -> Sequence[Access]:
        """What holds where the callee's body is not known."""
        return [Access.ANY] * len(operands_of(op))


def landing(jump: Jump) -> Block | Operation:
    """The block whose arguments, or the op whose results, receive the values of `jump`."""
    if jump.target is not None:
        return jump.target
    ends_region = jump.op.has_trait(IsTerminator)
    return cast(Operation, jump.op.parent_op()) if ends_region else jump.op
