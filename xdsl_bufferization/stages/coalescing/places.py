"""Which part of which memory a buffer value shows."""

from typing import NamedTuple

from xdsl.ir import OpResult, SSAValue

from xdsl_bufferization.analysis.slices import Ranges, are_disjoint, ranges_of
from xdsl_bufferization.interfaces import BufferType, Slice, ViewModel
from xdsl_bufferization.interfaces.types import Numbers, is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of

_MOST_STEPS = 8


class SliceStep(NamedTuple):
    """A slice of the elements so far, taken in row-major order as an array of some shape."""

    shape: Numbers | SSAValue
    """A dynamic shape is named by the value that has it."""
    ranges: Ranges


class Place(NamedTuple):
    """Equal places are the same elements in the same row-major order, whatever their shapes."""

    root: SSAValue
    steps: tuple[SliceStep, ...] = ()
    unknown: SSAValue | None = None
    """A view that may show any part of the root, and one element several times."""

    @property
    def is_whole(self) -> bool:
        return not self.steps and self.unknown is None

    def is_apart_from(self, other: "Place") -> bool:
        if self.root is other.root:
            for mine, theirs in zip(self.steps, other.steps, strict=False):
                if mine != theirs:
                    return mine.shape == theirs.shape and are_disjoint(mine.ranges, theirs.ranges)
        return False


class Places:
    """Finds places on demand. It stays right as long as it is told of each root that goes."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, Place] = {}
        self._gone: set[SSAValue] = set()

    def forget(self, root: SSAValue) -> None:
        self._gone.add(root)

    def of(self, value: SSAValue) -> Place:
        views: list[tuple[OpResult, ViewModel]] = []
        while (place := self._known.get(value)) is None or place.root in self._gone:
            if not isinstance(value, OpResult):
                break
            model = model_of(value.op)
            if not isinstance(model, ViewModel) or not is_buffer(operands_of(value.op)[0]):
                break
            views.append((value, model))
            value = operands_of(value.op)[0]
        if place is None:
            place = self._known[value] = Place(value)
        for view, model in reversed(views):
            if (part := model.slice(view.op)) is not None:
                place = self.within(place, operands_of(view.op)[0], part, view)
            elif not model.is_reshape(view.op):
                place = Place(place.root, unknown=view)
            self._known[view] = place
        return place

    def within(self, place: Place, source: SSAValue, part: Slice, name: SSAValue) -> Place:
        """A part of `source`, which lies at `place`. `name` stands for it if that is too much."""
        if place.unknown is not None or len(place.steps) == _MOST_STEPS:
            return Place(place.root, unknown=name)
        shape = BufferType.of(source.type).shape
        if part == Slice.box((0,) * len(shape), part.sizes) and part.sizes == shape:
            return place
        step = SliceStep(source if None in shape else shape, ranges_of(part))
        return Place(place.root, (*place.steps, step))
