"""Adds and removes the values that jumps hand on, in place and for any op with a `ControlModel`.

Take the jumps before any change. Jumps of one op that hand on the same operands, as a loop's do to
its body and to its results, must be given the same new values.
"""

from collections.abc import Container, Iterable, Sequence
from typing import cast

from xdsl.dialects.builtin import DenseArrayBase, IntegerType
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from xdsl_bufferization.interfaces import Jump, LoopModel
from xdsl_bufferization.interfaces.control import landing
from xdsl_bufferization.ir.raw import operands_of, successors_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter


def add_receivers(
    rewriter: IRRewriter, place: Block | Operation, types: Sequence[Attribute]
) -> Sequence[SSAValue]:
    """Adds last receivers to a block or an op. Feed them with `add_operands`."""
    if isinstance(place, Block):
        old, owner = place.args, place.parent_op()
        model = model_of(owner) if owner is not None and place.prev_block is None else None
        end = len(old) - (model.arguments_after if isinstance(model, LoopModel) else 0)
        arguments = [BlockArgument(t, place, i) for i, t in enumerate(types, end)]
        rewriter.set_arguments(place, [*old[:end], *arguments, *old[end:]])
        return arguments
    results = [OpResult(t, place, i) for i, t in enumerate(types, len(place.results))]
    rewriter.set_results(place, [*place.results, *results])
    return results


def add_operands(
    rewriter: IRRewriter, additions: Iterable[tuple[Jump, Sequence[SSAValue]]]
) -> None:
    """Makes each jump hand on more values, after its own. Give all jumps of an op in one call."""
    _hand_on(rewriter, [(jump, [*jump.values, *values]) for jump, values in additions if values])


def remove_receivers(
    rewriter: IRRewriter, jumps: Sequence[Jump], dead: Container[SSAValue]
) -> None:
    """Removes the receivers in `dead`, which nothing else may use, and the operands that fed them.

    `jumps` must hold every jump to them.
    """
    changed = [jump for jump in jumps if any(receiver in dead for receiver in jump.receivers)]
    kept = [
        (jump, [v for v, to in zip(jump.values, jump.receivers, strict=True) if to not in dead])
        for jump in changed
    ]
    _hand_on(rewriter, kept)
    for place in dict.fromkeys(map(landing, changed)):
        if isinstance(place, Block):
            rewriter.set_arguments(place, [value for value in place.args if value not in dead])
        else:
            rewriter.set_results(place, [value for value in place.results if value not in dead])


def _hand_on(rewriter: IRRewriter, changes: Iterable[tuple[Jump, Sequence[SSAValue]]]) -> None:
    """Replaces the values of each jump, and sets the operands of each op once."""
    runs_of: dict[Operation, dict[tuple[int, int], tuple[int, Sequence[SSAValue]]]] = {}
    indices: dict[Operation, dict[Block | None, list[int]]] = {}
    for jump, values in changes:
        if jump.op not in indices:
            indices[jump.op] = {}
            for i, block in reversed(list(enumerate(successors_of(jump.op)))):
                indices[jump.op].setdefault(block, []).append(i)
        # A branch may name one block twice. Its jumps come in the order of its successors.
        successor = indices[jump.op][jump.target].pop() if indices[jump.op] else 0
        runs = runs_of.setdefault(jump.op, {})
        runs[jump.first, successor] = (len(jump.receivers), values)
    for op, runs in runs_of.items():
        old, new, done = operands_of(op), list[SSAValue](), 0
        growth = [0] * (len(successors_of(op)) or 1)
        for (first, successor), (count, values) in sorted(runs.items(), key=lambda run: run[0]):
            new += [*old[done:first], *values]
            done = first + count
            growth[successor] += len(values) - count
        if _resize(op, "case_operand_segments", growth[1:]):
            growth = [growth[0], sum(growth[1:])]
        # On an op with regions, other operands may follow those that it hands on.
        _resize(op, "operandSegmentSizes", growth, following=len(old) - done)
        op.operands = [*new, *old[done:]]
        rewriter.notify_modified(op)


def _resize(op: Operation, name: str, growth: Sequence[int], following: int = 0) -> bool:
    """Adds `growth` to the last segment sizes before `following` operands, if `op` has the list."""
    entries = op.properties if name in op.properties else op.attributes
    if name not in entries:
        return False
    array = cast(DenseArrayBase[IntegerType], entries[name])
    sizes = list(array.get_values())
    end = len(sizes)
    while following > 0 and not successors_of(op):
        end -= 1
        following -= sizes[end]
    for i, more in enumerate(growth, end - len(growth)):
        sizes[i] += more
    entries[name] = DenseArrayBase.from_list(array.elt_type, sizes)
    return True
