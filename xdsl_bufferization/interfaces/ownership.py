"""How an op gives deallocation logic of its own.

A function *owns* a buffer if it must free it. A `Flag` says whether it does: a `bool` where that
is known at compile time, and else an `i1` value.
"""

from collections.abc import Sequence
from typing import TypeAlias

from xdsl.dialects.builtin import BoolAttr, i1
from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.dialects import arith
from xdsl_bufferization.interfaces.builder import BufferBuilder
from xdsl_bufferization.interfaces.data import Model

Flag: TypeAlias = SSAValue | bool

_TRUTH = {truth: BoolAttr.from_bool(truth) for truth in (False, True)}


class FlagBuilder(BufferBuilder):
    """Builds logic on flags, and no op where the outcome is known."""

    def value(self, flag: Flag) -> SSAValue:
        """`flag` as an `i1`."""
        if not isinstance(flag, bool):
            return flag
        constant = arith.ConstantOp.create(result_types=[i1], properties={"value": _TRUTH[flag]})
        return self.insert(constant).results[0]

    def both(self, a: Flag, b: Flag) -> Flag:
        if a is False or b is False:
            return False
        if a is True or a is b:
            return b
        return a if b is True else self._logic(arith.AndIOp, a, b)

    def either(self, a: Flag, b: Flag) -> Flag:
        if a is True or b is True:
            return True
        if a is False or a is b:
            return b
        return a if b is False else self._logic(arith.OrIOp, a, b)

    def negate(self, flag: Flag) -> Flag:
        return not flag if isinstance(flag, bool) else self._logic(arith.XOrIOp, flag, True)

    def select(self, condition: SSAValue, if_true: Flag, if_false: Flag) -> Flag:
        if if_true is if_false:
            return if_true
        if if_false is False:
            return self.both(condition, if_true)
        if if_true is True:
            return self.either(condition, if_false)
        if if_true is False and if_false is True:
            return self.negate(condition)
        return self._logic(arith.SelectOp, condition, if_true, if_false)

    def _logic(self, kind: type[Operation], *flags: Flag) -> SSAValue:
        operands = [self.value(flag) for flag in flags]
        return self.insert(kind.create(operands=operands, result_types=[i1])).results[0]


class OwnershipModel(Model):
    """An op that has a say in who owns buffers. Mix it into the op's other model, if it has one.

    `owned` has a flag for each operand: whether the function hands that buffer to the op. It does
    so only if it owns the buffer and needs it no more. Builders insert after the op.
    """

    def takes(self, op: Operation) -> Sequence[int]:
        """The operands that the op can take over, to free them or pass them on in a result."""
        return ()

    def process(self, op: Operation, owned: Sequence[Flag], builder: FlagBuilder) -> None:
        """Sees to the buffers that the op has taken over. By default, it frees them itself.

        This is called once, and only if the op `takes` some operand. It may change the op and add
        others, but not erase it.
        """

    def ownership(
        self, op: Operation, result: SSAValue, owned: Sequence[Flag], builder: FlagBuilder
    ) -> Flag:
        """Whether the function owns `result`. If not, that may show the memory of any operand.

        `result` may also be an argument of one of the op's regions that no `Jump` gives a value.
        The builder then inserts at the start of that region, which frees what it owns.

        With a `ChoiceModel`, give the flag of the operand that is chosen, and leave the other
        methods alone. It is then asked only when the answer is needed, perhaps more than once,
        and what is not chosen is freed for you.
        """
        return False


class OwnAllocatorModel(Model):
    """An op whose buffer results are new memory that only an op of its own can free.

    Deallocation frees them. Unlike with an `AllocationModel`, no pass moves or shares them.
    """

    def free(self, buffer: SSAValue) -> Operation:
        """A new op that frees `buffer`. Its model should say `Access.FREE`."""
        raise NotImplementedError
