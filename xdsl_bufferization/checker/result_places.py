"""Where a changed function leaves the results of the source.

Each result stays, becomes the next new argument, or was dropped as equal to an old argument.
The types seldom leave a choice. Where they do, a run shows which choice is right.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from xdsl.ir import Attribute

from xdsl_bufferization.checker.entry import EntryFunction
from xdsl_bufferization.checker.formats import element_type
from xdsl_bufferization.checker.layouts import SHAPED_TYPES, declared_type
from xdsl_bufferization.checker.values import Shape


class ResultPlace(NamedTuple):
    kind: Literal["result", "argument"]
    number: int


def fits_by_type(new: Attribute, old: Attribute, shape: Shape) -> bool:
    if type(new) not in SHAPED_TYPES or type(old) not in SHAPED_TYPES:
        return new == old
    declared = declared_type(new)
    return element_type(new) == element_type(old) and (not declared or declared.admits(shape))


def assignments(
    old: EntryFunction,
    new: EntryFunction,
    shapes: Sequence[Shape],
    fits: Callable[[int, ResultPlace], bool],
) -> Iterator[list[ResultPlace]]:
    """Places for all results, such that each `fits`. `shapes` are those of the results.

    Of the assignments that give the out-parameters the same shapes, only the first comes:
    they all lead to the same run.
    """
    old_arguments = len(old.inputs)
    pending: list[tuple[list[ResultPlace], int, tuple[Shape, ...]]] = [([], 0, ())]
    visited: set[tuple[int, int, tuple[Shape, ...]]] = set()
    while pending:
        places, next_result, out_shapes = pending.pop()
        number, next_argument = len(places), old_arguments + len(out_shapes)
        unused = len(new.outputs) - next_result + len(new.inputs) - next_argument
        to_drop = len(old.outputs) - number - unused
        if to_drop < 0 or next_argument > len(new.inputs):
            continue
        if (number, next_result, out_shapes) in visited:
            continue
        visited.add((number, next_result, out_shapes))
        if number == len(old.outputs):
            yield places
            continue
        # The likeliest choice is pushed last.
        if to_drop:
            donors_first = sorted(range(old_arguments), key=lambda n: old.donated_to(n) != number)
            candidates = (ResultPlace("argument", n) for n in donors_first)
            if same := next((place for place in candidates if fits(number, place)), None):
                pending.append(([*places, same], next_result, out_shapes))
        out_parameter = ResultPlace("argument", next_argument)
        if next_argument < len(new.inputs) and fits(number, out_parameter):
            pending.append(([*places, out_parameter], next_result, (*out_shapes, shapes[number])))
        result = ResultPlace("result", next_result)
        if next_result < len(new.outputs) and fits(number, result):
            pending.append(([*places, result], next_result + 1, out_shapes))
