"""Makes a failing program and its pipeline small, while the symptom stays the same."""

import re
from collections.abc import Callable, Iterator

from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Operation, OpResult
from xdsl.parser import Parser
from xdsl.rewriter import InsertPoint, Rewriter

from random_programs.trial import context, steps_of

Edit = Callable[[Operation], bool]
"""Simplifies the program at one op, or gives False and changes nothing."""


def _is_unused(op: Operation) -> bool:
    return all(result.first_use is None for result in op.results)


def _erase_with_inputs(op: Operation) -> None:
    inputs = [value.op for value in op.operands if isinstance(value, OpResult)]
    Rewriter.erase_op(op)
    for feeder in inputs:
        if feeder.parent is not None and _is_unused(feeder) and not feeder.regions:
            _erase_with_inputs(feeder)


def _bypass(op: Operation) -> bool:
    """Erases an op. Its users get an operand or an earlier value of the same type."""
    if op.next_op is None and op.parent_op().name != "builtin.module":
        return False
    earlier, before = [*op.operands[::-1]], op
    while before := before.prev_op:
        earlier += before.results
    earlier += op.parent.args
    used = [result for result in op.results if result.first_use is not None]
    standins = [next((v for v in earlier if v.type == result.type), None) for result in used]
    if None in standins:
        return False
    for result, standin in zip(used, standins, strict=True):
        result.replace_all_uses_with(standin)
    _erase_with_inputs(op)
    return True


def _inline(number: int) -> Edit:
    def edit(op: Operation) -> bool:
        if op.name not in ("scf.if", "scf.index_switch", "scf.execute_region", "scf.for"):
            return False
        if number >= len(op.regions) or len(op.regions[number].blocks) != 1:
            return False
        block = op.regions[number].block
        arguments = [op.operands[0], *op.operands[3:]] if block.args else []
        end = block.last_op
        Rewriter.inline_block(block, InsertPoint.before(op), arguments)
        Rewriter.replace_op(op, [], list(end.operands))
        _erase_with_inputs(end)
        return True

    return edit


def _drop_result(number: int) -> Edit:
    def edit(op: Operation) -> bool:
        if op.name != "func.return" or number >= len(op.operands):
            return False
        op.operands = [*op.operands[:number], *op.operands[number + 1 :]]
        function = op.parent_op()
        inputs = function.function_type.inputs.data
        function.function_type = FunctionType.from_lists(inputs, op.operand_types)
        return True

    return edit


_EDITS = [_bypass, *map(_inline, range(3)), *map(_drop_result, reversed(range(5)))]


def _without_one_step(pipeline: str) -> Iterator[str]:
    if walk := re.fullmatch(r"walk\((.*)\)", pipeline):
        yield walk[1].replace("+", ",")
    steps, joined = (walk[1].split("+"), "walk({})") if walk else (steps_of(pipeline), "{}")
    for number in reversed(range(len(steps))):
        fewer = steps[:number] + steps[number + 1 :]
        # These two only make sense together.
        is_whole = "emit-deallocs" not in str(fewer) or "ownership-based" in str(fewer)
        if fewer and is_whole:
            yield joined.format(("+" if walk else ",").join(fewer))


def reduced(
    text: str, pipeline: str, still_fails: Callable[[ModuleOp, str], bool], attempts: int = 250
) -> tuple[ModuleOp, str]:
    """A smaller program and pipeline. `still_fails` must leave its module as it is."""
    best = Parser(context(), text).parse_module()
    while shorter := next((p for p in _without_one_step(pipeline) if still_fails(best, p)), None):
        pipeline = shorter
    has_shrunk = True
    while has_shrunk and attempts > 0:
        has_shrunk, place, spare = False, len(list(best.walk())), best.clone()
        while (place := place - 1) > 0 and attempts > 0:
            for edit in _EDITS:
                ops = list(spare.walk())
                if place < len(ops) and edit(ops[place]):
                    attempts -= 1
                    if still_fails(spare, pipeline):
                        best, has_shrunk = spare, True
                    spare = best.clone()
    return best, pipeline
