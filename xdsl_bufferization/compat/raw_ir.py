"""Direct access to IR where xDSL's public way is slow, or quadratic on an op with many values."""

# pyright: reportPrivateUsage=false

from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues

# Plain tuples, and not live views.
operands_of: Callable[[Operation], Sequence[SSAValue]] = attrgetter("_operands")
successors_of: Callable[[Operation], tuple[Block, ...]] = attrgetter("_successors")


def ops_of(block: Block) -> list[Operation]:
    """The ops of `block` now: the list stays right while the block changes."""
    ops: list[Operation] = []
    op = block._first_op
    while op is not None:
        ops.append(op)
        op = op._next_op
    return ops


def retype(value: SSAValue, new_type: Attribute) -> None:
    """Changes a type in place, so that the value keeps its uses, name and location."""
    value._type = new_type


def set_arguments(block: Block, arguments: Sequence[BlockArgument]) -> None:
    """Gives `block` these of its arguments, old or new, in one step."""
    block._args = tuple(arguments)
    for index, argument in enumerate(arguments):
        argument.index = index


def set_results(op: Operation, results: Sequence[OpResult]) -> None:
    """Gives `op` these of its results, old or new, in one step."""
    op.results = SSAValues(results)
    for index, result in enumerate(results):
        result.index = index


def replace_values(replacements: Mapping[SSAValue, SSAValue]) -> None:
    """Replaces all uses of each key at once, so that an op with many of them changes only once."""
    users = dict.fromkeys(use.operation for old in replacements for use in old.uses)
    for user in users:
        user.operands = [replacements.get(value, value) for value in operands_of(user)]


def discard(op: Operation) -> None:
    """Erases `op` without looking at its users, which must be on their way out too."""
    op.detach()
    op.drop_all_references()


def replace_result(old: OpResult, new: SSAValue) -> None:
    """Makes the users of `old` use `new`.

    If `new` is an unused result, the two trade places. That takes constant time, where setting
    one operand takes time in the number of the user's operands.
    """
    if type(new) is not OpResult or new.first_use is not None or len(new.op.results) != 1:
        old.replace_all_uses_with(new)
        return
    loser, winner, results = old.op, new.op, list(old.op.results)
    results[old.index] = new
    old.op, old._type, new.op = winner, new.type, loser
    set_results(winner, [old])
    set_results(loser, results)
