"""Which ops of a stretch can share a loop over strips, and what that loop would cost.

A stretch is a run of pure ops in one block. It is split into the ops before the loop, the members
of the loop, and the ops after it. The same tensors are live at both its ends as before, so
stretches can be planned apart from each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.live_tensors import LiveTensors, Surroundings
from xdsl_bufferization.analysis.tensor_steps import NewTensor, Step, tensor_bytes
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.stages.shrinking.axes import RESHAPES, Axis
from xdsl_bufferization.stages.shrinking.indexing import arithmetic_of, shape_of
from xdsl_bufferization.stages.shrinking.windows import RowRange

Axes = Callable[[Operation], Sequence[Axis]]


@dataclass(frozen=True, eq=False)
class StripGroup:
    live: LiveTensors
    start: int
    end: int
    """The position after the stretch."""
    before: Sequence[Step]
    members: Sequence[Step]
    after: Sequence[Step]
    axes: dict[Operation, Axis]
    """How each member is cut."""

    @cached_property
    def outputs(self) -> dict[SSAValue, int]:
        """The members' results that are needed whole, each with the dimension that is cut."""
        later = {value for step in self.after for value in step.uses}
        return {
            result: dimension
            for step in self.members
            for result, dimension in zip(step.op.results, self.axes[step.op].results, strict=True)
            if result in later or self.live.last_use.get(result, 0) >= self.end
        }

    @cached_property
    def arithmetic(self) -> dict[Operation, int]:
        return {op: arithmetic_of(op) for op in self.axes}

    def counts(self) -> list[int]:
        """The numbers of strips that are worth trying, from few to many."""
        extent = self.axes[self.members[-1].op].extent
        small = [number for number in range(1, 65) if extent % number == 0]
        sizes = {*small, *(extent // number for number in small)}
        # Where no divisor is near, the last strip overlaps the one before it.
        lengths = {size.bit_length() for size in sizes}
        sizes |= {1 << bits for bits in range(extent.bit_length()) if bits + 1 not in lengths}
        return sorted({-(-extent // size) for size in sizes} - {1})


def group_around(
    live: LiveTensors, start: int, end: int, seed: Operation, axis: Axis, axes_of: Axes
) -> StripGroup | None:
    """Cuts `seed` along `axis`, and as many of its consumers and producers as can follow."""
    steps = live.steps[start:end]
    axes, later = _consumers(steps, seed, axis, axes_of)
    wanted: dict[SSAValue, int | None] = {}
    """The dimension in which the members cut a value, or None if any op needs it whole."""
    for step in reversed(steps):
        op = step.op
        if op in later:
            continue
        if op in axes and step.view is not None and step.view not in wanted:
            # The whole output can be viewed for nothing.
            del axes[op]
            later.add(op)
            continue
        if op not in axes and (found := _as_wanted(step, wanted, axes_of)) is not None:
            axes[op] = found
        reaches = axes[op].operands if op in axes else ()
        for index, value in enumerate(step.uses):
            reach = reaches[index] if index < len(reaches) else None
            dimension = reach.dimension if reach else None
            wanted[value] = dimension if wanted.get(value, dimension) == dimension else None
    for step in steps:
        if step.op in axes and step.uses and _would_copy(step.op, axes):
            del axes[step.op]
    members = [step for step in steps if step.op in axes]
    before = [step for step in steps if step.op not in axes and step.op not in later]
    after = [step for step in steps if step.op in later]
    group = StripGroup(live, start, end, before, members, after, axes)
    static = all(min(shape_of(output)) > 0 for output in group.outputs)
    return group if len(members) > 1 and static else None


def _consumers(
    steps: Sequence[Step], seed: Operation, axis: Axis, axes_of: Axes
) -> tuple[dict[Operation, Axis], set[Operation]]:
    """Of the ops that depend on `seed`, those that can take its strips, and those that cannot."""
    axes, later = {seed: axis}, set[Operation]()
    cut: dict[SSAValue, int] = dict(zip(seed.results, axis.results, strict=True))
    for step in steps:
        strips = [(index, cut[value]) for index, value in enumerate(step.uses) if value in cut]
        if any(value.owner in later for value in step.uses):
            later.add(step.op)
        elif strips:
            found = next((a for a in axes_of(step.op) if _takes(a, strips)), None)
            if found is None:
                later.add(step.op)
            else:
                axes[step.op] = found
                cut.update(zip(step.op.results, found.results, strict=True))
    return axes, later


def _takes(axis: Axis, strips: Sequence[tuple[int, int]]) -> bool:
    """Whether it needs just a strip of each of these operands, in the dimension that is given."""
    return all(
        index < len(axis.operands) and (r := axis.operands[index]) and r.dimension == dimension
        for index, dimension in strips
    )


def _as_wanted(step: Step, wanted: dict[SSAValue, int | None], axes_of: Axes) -> Axis | None:
    cuts = [(result.index, wanted[result]) for result in step.op.results if result in wanted]
    if not cuts or not (step.new or step.view):
        return None
    fitting = (a for a in axes_of(step.op) if all(a.results[i] == cut for i, cut in cuts))
    return next(fitting, None)


def _would_copy(op: Operation, axes: dict[Operation, Axis]) -> bool:
    """Whether `op` reshapes a slice with gaps of a whole tensor. It had better reshape that."""
    if not isinstance(op, RESHAPES) or op.operands[0].owner in axes:
        return False
    return prod(shape_of(op.results[0])[: axes[op].results[0]]) > 1


@dataclass(frozen=True)
class StripPlan:
    group: StripGroup
    count: int
    windows: dict[Operation, RowRange]
    """The rows that each member computes."""
    hosts: dict[SSAValue, SSAValue]
    """For an output that overwrites an input strip by strip, that input."""
    peak: int
    """Within the stretch, and wherever else the loop makes more live."""


def plan_strips(group: StripGroup, count: int, spare_work: float) -> StripPlan | None:
    """None if the strips do not fit each other, or repeat more than this share of the work."""
    if (windows := _windows(group, count)) is None:
        return None
    repeated = sum(
        work * max(0, windows[op].size * count - group.axes[op].extent) / group.axes[op].extent
        for op, work in group.arithmetic.items()
    )
    if repeated > spare_work * sum(group.arithmetic.values()):
        return None

    def strip_bytes(value: SSAValue) -> int:
        op = value.owner
        assert isinstance(op, Operation)
        return tensor_bytes(value) // group.axes[op].extent * windows[op].size

    members = [step._replace(pieces=()) for step in group.members]
    body = LiveTensors(members, Surroundings(needed_later=group.outputs.__contains__), strip_bytes)
    inputs = [value for step in members for value in step.uses if value.owner not in group.axes]
    new = [
        NewTensor(value, _hosts(group, value, windows, count), by_loop=True)
        for value in group.outputs
    ]
    loop = Step(members[-1].op, list(dict.fromkeys(inputs)), new, scratch=body.peak)
    live = group.live.instead(group.start, group.end, [*group.before, loop, *group.after])
    peak = live.peak
    # An output that has lost its home needs a buffer, which a loop or a caller holds throughout.
    if (lost := live.between[-1] - group.live.between[group.end]) > 0:
        peak = max(peak, lost + group.live.peak_outside(group.start, group.end))
    hosts = {value: live.host[value] for value in group.outputs if value in live.host}
    return StripPlan(group, count, windows, hosts, peak)


def _windows(group: StripGroup, count: int) -> dict[Operation, RowRange] | None:
    """From the last member back, each computes the rows that the later ones need."""
    windows: dict[Operation, RowRange] = {}
    for step in reversed(group.members):
        op, axis = step.op, group.axes[step.op]
        tiling = RowRange.tiling(axis.extent, count)
        window = windows.get(op, tiling).within(axis.extent)
        if not window.covers(axis.extent, count) and _must_run_whole(op, group):
            if (both := window.joined(tiling)) is None:
                return None
            window = both.within(axis.extent)
        windows[op] = window
        for value, reach in zip(operands_of(op), axis.operands, strict=True):
            if reach is None:
                continue
            needed = window.through(reach)
            if needed is not None and (producer := value.owner) in group.axes:
                assert isinstance(producer, Operation)
                needed = needed.within(group.axes[producer].extent)
                needed = needed.joined(windows.get(producer, needed))
                windows[producer] = needed or tiling
            if needed is None:
                return None
    return windows


def _must_run_whole(op: Operation, group: StripGroup) -> bool:
    if any(result in group.outputs for result in op.results):
        return True
    return any(inner.name == "cf.assert" for inner in op.walk())


def _hosts(
    group: StripGroup, output: SSAValue, windows: dict[Operation, RowRange], count: int
) -> list[SSAValue]:
    """The inputs of which each iteration reads just the rows that it writes of `output`."""
    producer, dimension = output.owner, group.outputs[output]
    assert isinstance(producer, Operation)
    written = windows[producer]
    if not written.partitions(group.axes[producer].extent, count):
        return []
    in_step: dict[SSAValue, bool] = {}
    for step in group.members:
        reaches = group.axes[step.op].operands
        for index, value in enumerate(step.uses):
            if value.owner not in group.axes and value.type == output.type:
                reach = reaches[index] if index < len(reaches) else None
                same = reach is not None and reach.dimension == dimension
                same = same and reach is not None and windows[step.op].through(reach) == written
                in_step[value] = in_step.get(value, True) and same
    # A caller that keeps its argument passes a copy, which is free only if it becomes the result.
    live = group.live
    leaves = output in live.storage and live.storage[output].last >= len(live.steps) - 1
    kept = {value for value in in_step if value in live.storage and live.storage[value].reserved}
    return [value for value, holds in in_step.items() if holds and (leaves or value not in kept)]
