"""Lets an iteration take its tile from the tensor that the loop carries, not from the initial one.

    %r = scf.for %i = %c0 to %c8 step %c2 iter_args(%out = %init) {
      %tile = tensor.extract_slice %init[%i] [2] [1]    // becomes a slice of %out
      %new = linalg.add ins(...) outs(%tile)
      %next = tensor.insert_slice %new into %out[%i] [2] [1]
      scf.yield %next
    }

The two are equal where no other iteration has written, and then %init need not be kept beside %out.
Tiling after fusion leaves such loops.
"""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, cast

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.analysis.slices import Sum, contains, ranges_of, sum_of
from xdsl_bufferization.interfaces import (
    Access,
    DestinationModel,
    LoopModel,
    SharedOutputsModel,
    Slice,
    ViewModel,
)
from xdsl_bufferization.interfaces.slices import Index, constant_of
from xdsl_bufferization.interfaces.types import is_tensor
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import is_placeholder, model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_MOST_STEPS = 16
"""How many uses of an initial tensor, and how many updates of a carried one, are looked at."""


class _CarriedTensor(NamedTuple):
    loop: Operation
    initial: SSAValue
    argument: SSAValue
    yielded: SSAValue | None
    """`None` for a shared output."""


class _InductionVariable(NamedTuple):
    value: SSAValue
    step: Sum


def slice_carried_tensors(scope: Operation, rewriter: IRRewriter) -> None:
    # Outer loops come first, so that an inner one finds the slices of its own initial tensor.
    for loop in [op for op in nested_ops(scope) if op.regions and op.results]:
        for carried in _carried_tensors(loop):
            for reader, index in _tiles_of_initial(carried):
                rewriter.set_operand(reader, index, carried.argument)


def _carried_tensors(loop: Operation) -> list[_CarriedTensor]:
    """One for each result."""
    model, count = model_of(loop), len(loop.results)
    if isinstance(model, SharedOutputsModel):
        pairs = zip(operands_of(loop)[-count:], model.shared_outputs(loop), strict=True)
        return [_CarriedTensor(loop, initial, shared, None) for initial, shared in pairs]
    if not isinstance(model, LoopModel) or model.is_parallel(loop) or not model.ranges(loop):
        return []
    to_body = [jump for jump in model.jumps(loop) if jump.target is not None]
    if len(to_body) != 2:
        return []
    entry, repeat = to_body
    columns = zip(entry.values, entry.receivers, repeat.values, strict=True)
    return [_CarriedTensor(loop, *column) for column in columns]


def _tiles_of_initial(carried: _CarriedTensor) -> list[tuple[Operation, int]]:
    """The reads of parts of the initial tensor in the loop, if the carried one can serve all."""
    loop, initial = carried.loop, carried.initial
    # Slices of an empty tensor cost no copy as they are, and those of the carried one may.
    if not is_tensor(initial) or not initial.has_more_than_one_use() or is_placeholder(initial):
        return []
    uses = list(islice(initial.uses, _MOST_STEPS + 1))
    inside = [use for use in uses if use.operation is not loop and loop.is_ancestor(use.operation)]
    if not inside or len(uses) > _MOST_STEPS or (written := _written_parts(carried)) is None:
        return []
    tiles: list[tuple[Operation, int]] = []
    for use in inside:
        op, model = use.operation, model_of(use.operation)
        if model is None:
            return []
        if isinstance(model, ViewModel):
            part = model.slice(op) if use.index == 0 else None
        elif (access := model.accesses(op)[use.index]) is Access.NONE:
            continue
        else:
            part = model.part(op, use.index) if access is Access.READ else None
        if part is None or not _is_untouched(part, written, carried):
            return []
        tiles.append((op, use.index))
    return tiles


def _written_parts(carried: _CarriedTensor, depth: int = 0) -> list[Slice] | None:
    """All that one iteration may change, or `None` if that is not known."""
    if carried.yielded is None:
        model = cast(SharedOutputsModel, model_of(carried.loop))
        own = model.insertions(carried.loop)
        if len(own) > _MOST_STEPS:
            return None
        parts = [_written_part(op, 1) for op in own if operands_of(op)[1] is carried.argument]
        return None if None in parts else cast(list[Slice], parts)
    written: list[Slice] = []
    value = carried.yielded
    for _ in range(_MOST_STEPS):
        if value is carried.argument:
            return written
        if not isinstance(value, OpResult) or len(written) > _MOST_STEPS:
            return None
        op, model = value.op, model_of(value.op)
        if isinstance(model, DestinationModel) and len(op.results) == 1:
            (index,) = model.destinations(op)
            part = _written_part(op, index)
            more, value = (None if part is None else [part]), operands_of(op)[index]
        elif (
            depth < _MOST_STEPS
            and len(op.results) <= _MOST_STEPS
            and (inner := _carried_tensors(op))
        ):
            more, value = _written_parts(inner[value.index], depth + 1), inner[value.index].initial
        else:
            return None
        if more is None:
            return None
        written += more
    return None


def _written_part(op: Operation, index: int) -> Slice | None:
    model = model_of(op)
    return None if model is None else model.part(op, index)


def _is_untouched(read: Slice, written: Sequence[Slice], carried: _CarriedTensor) -> bool:
    """Whether no iteration that may have run before the one that reads has written there."""
    loop, is_parallel = carried.loop, carried.yielded is None
    ranges = cast(LoopModel, model_of(loop)).ranges(loop)
    if not ranges:
        return False
    # The body of a parallel loop works in a shared output only within the slices that it inserts.
    if is_parallel and not any(contains(ranges_of(own), ranges_of(read)) for own in written):
        return False
    for value, (start, end, step) in zip(loop.regions[0].block.args, ranges, strict=False):
        if _runs_once(start, end, step):
            continue
        variable = _InductionVariable(value, sum_of(step))
        for part in written:
            if not any(
                _ends_before_next(part, read, axis, variable, loop)
                and (not is_parallel or _ends_before_next(read, part, axis, variable, loop))
                for axis in range(len(read.offsets))
            ):
                return False
    return True


def _runs_once(start: Index, end: Index, step: Index) -> bool:
    first, last, stride = map(constant_of, (start, end, step))
    return first is not None and last is not None and stride is not None and first + stride >= last


def _ends_before_next(
    first: Slice, second: Slice, axis: int, variable: _InductionVariable, loop: Operation
) -> bool:
    """Whether, along `axis`, `first` ends before `second` starts in any later iteration."""
    if constant_of(first.strides[axis]) != 1 or constant_of(second.strides[axis]) != 1:
        return False
    offset = sum_of(first.offsets[axis])
    factors = dict(offset.terms)
    factor = factors.pop(variable.value, 0)
    if factor <= 0 or not all(_is_invariant(term, loop) for term in factors):
        return False
    next_start = sum_of(second.offsets[axis]).plus(variable.step, factor)
    for size in _upper_bounds(first.sizes[axis]):
        gap = next_start.plus(offset.plus(size), -1)
        is_fixed = all(_is_invariant(term, loop) for term, _ in size.terms)
        if is_fixed and not gap.terms and gap.constant >= 0:
            return True
    return False


def _is_invariant(term: Hashable, loop: Operation) -> bool:
    return isinstance(term, SSAValue) and not loop.is_ancestor(cast(SSAValue, term).owner)


def _upper_bounds(size: Index) -> Iterator[Sum]:
    """The last tile of a loop is often the minimum of the step and what is left."""
    yield (exact := sum_of(size))
    if isinstance(size, OpResult) and size.op.name in ("arith.minsi", "arith.minui"):
        yield from map(sum_of, operands_of(size.op))
    elif isinstance(size, OpResult) and size.op.name == "affine.min" and len(exact.terms) == 1:
        ((unknown, _),) = exact.terms
        if isinstance(unknown, tuple) and cast(tuple[object, ...], unknown)[0] == "affine.min":
            yield from cast(tuple[Sum, ...], unknown[1:])
