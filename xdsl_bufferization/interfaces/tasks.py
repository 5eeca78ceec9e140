"""Models of ops whose work goes on after the op has ended, and of those that wait for it.

    %token = async.execute { memref.load %a[] ... }   // TaskModel: %a is in use from here
    async.await %token : !async.token                 // AwaitModel: ... to here

Until then, the task's operands and all that its regions use are neither freed, nor given to another
buffer, nor overwritten in place.
"""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.interfaces.data import Model
from xdsl_bufferization.interfaces.types import is_buffer, is_tensor
from xdsl_bufferization.ir.raw import operands_of


class TaskModel(Model):
    """An op that may start work which outlasts it. Mix it into the op's other model, if any.

    Its regions may run at the same time as the code after it, and as each other.
    """

    def is_asynchronous(self, op: Operation) -> bool:
        """Whether this op may end before its work has."""
        return True

    def tokens(self, op: Operation) -> Sequence[SSAValue]:
        """The values of which any one, once awaited, shows that the work is done.

        By default, all its results but tensors and buffers. Work that is never awaited is taken
        to be done by the end of the op's block.
        """
        return [result for result in op.results if not (is_tensor(result) or is_buffer(result))]

    def dependencies(self, op: Operation) -> Sequence[SSAValue]:
        """The tokens that its work waits for. Awaiting its own then awaits those too."""
        return ()


class AwaitModel(Model):
    """An op that ends only when the work of some tasks is done."""

    def awaited(self, op: Operation) -> Sequence[SSAValue]:
        """The tokens, or groups of tokens, that it waits for. By default, all its operands."""
        return operands_of(op)

    def awaits_earlier_task(self, op: Operation, task: Operation) -> bool:
        """Whether it also waits for `task`, which has no token and comes before it in its block."""
        return False


class AddToGroupModel(Model):
    """An op that adds the token that is its first operand to the group that is its second."""
