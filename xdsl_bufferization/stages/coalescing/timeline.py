"""The reads and writes of one piece of memory, to be searched by time and by place."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple

from xdsl.ir import Operation

from xdsl_bufferization.stages.coalescing.places import Place, SliceStep

_MOST_COMPARED = 48
"""A search that would compare more touches gives up, which keeps the stage linear."""
_MOST_GRIDS = 4
_MOST_CELLS = 8

POSITION: Callable[["Touch"], int] = attrgetter("position")


class Touch(NamedTuple):
    """`op` reads or writes an operand or, where that is `None`, any memory that it can find."""

    position: int
    op: Operation
    operand: int | None
    writes: bool


def _between(touches: list[Touch], start: int, end: int) -> list[Touch]:
    """No more of them than it takes to see that there are too many."""
    low = bisect_left(touches, start, key=POSITION)
    high = bisect_right(touches, end, low, key=POSITION)
    return touches[low : min(high, low + _MOST_COMPARED + 1)]


def _remove(touches: list[Touch], touch: Touch) -> None:
    del touches[touches.index(touch, bisect_left(touches, touch.position, key=POSITION))]


def _extent(step: SliceStep, axis: int) -> tuple[int, int] | None:
    first, last = step.ranges[axis].offset, step.ranges[axis].last()
    if last is None or first.terms or last.terms or last.constant < first.constant:
        return None
    return first.constant, last.constant


class _Grid:
    """Sorts touches into cells along one axis, so that the parts of a long concatenation need
    not be compared with each other. Those with no place on that axis go to the cell `None`.
    """

    def __init__(self, example: Place, axis: int, width: int) -> None:
        self._example, self._axis, self._width = example, axis, width
        self.touches: dict[int | None, list[Touch]] = {}

    @staticmethod
    def around(place: Place) -> "_Grid | None":
        """A grid with cells as wide as `place`, along the axis of which that takes least."""
        if not place.steps or not isinstance(shape := place.steps[-1].shape, tuple):
            return None
        choices = [
            ((extent[1] - extent[0] + 1) / size, axis, extent[1] - extent[0] + 1)
            for axis, size in enumerate(shape)
            if size and (extent := _extent(place.steps[-1], axis))
        ]
        return _Grid(place, *min(choices)[1:]) if choices else None

    def cells(self, place: Place | None) -> range | None:
        root, (*outer, last), _ = self._example
        if place is None or place.root is not root or len(place.steps) <= len(outer):
            return None
        step = place.steps[len(outer)]
        if list(place.steps[: len(outer)]) != outer or step.shape != last.shape:
            return None
        if (extent := _extent(step, self._axis)) is None:
            return None
        cells = range(extent[0] // self._width, extent[1] // self._width + 1)
        return cells if cells.stop - cells.start <= _MOST_CELLS else None

    def lists(self, place: Place | None) -> list[list[Touch]]:
        return [self.touches.setdefault(cell, []) for cell in self.cells(place) or (None,)]


class Timeline:
    """Touches in program order."""

    def __init__(self, place_of: Callable[[Touch], Place | None]) -> None:
        self.touches: list[Touch] = []
        self.last_write = 0
        """No write comes later than this."""
        self._place_of = place_of
        self._grids: list[_Grid] = []

    def _lists(self, touch: Touch) -> list[list[Touch]]:
        return [touches for grid in self._grids for touches in grid.lists(self._place_of(touch))]

    def add(self, touch: Touch) -> None:
        if touch.writes and touch.position > self.last_write:
            self.last_write = touch.position
        if self.touches and touch.position < self.touches[-1].position:
            insort(self.touches, touch, key=POSITION)
        else:
            self.touches.append(touch)
        if self._grids:
            for touches in self._lists(touch):
                insort(touches, touch, key=POSITION)

    def remove(self, touch: Touch) -> None:
        for touches in (self.touches, *self._lists(touch)):
            _remove(touches, touch)

    def forget_places(self) -> None:
        """Call it when some touches have moved to another place."""
        self._grids.clear()

    def between(self, start: int, end: int) -> list[Touch] | None:
        """The touches from `start` to `end`, both included. `None` if they are too many."""
        touches = _between(self.touches, start, end)
        return touches if len(touches) <= _MOST_COMPARED else None

    def overlapping(self, place: Place, start: int, end: int) -> list[Touch] | None:
        """Those of `between` that may meet `place`."""
        touches = self.between(start, end)
        if touches is None and (touches := self._near(place, start, end)) is None:
            return None
        return [
            touch
            for touch in touches
            if (other := self._place_of(touch)) is None or not place.is_apart_from(other)
        ]

    def _near(self, place: Place, start: int, end: int) -> list[Touch] | None:
        if (grid := next((grid for grid in self._grids if grid.cells(place)), None)) is None:
            if len(self._grids) == _MOST_GRIDS or (grid := _Grid.around(place)) is None:
                return None
            self._grids.append(grid)
            for touch in self.touches:
                for touches in grid.lists(self._place_of(touch)):
                    touches.append(touch)
        lists = (*grid.lists(None), *grid.lists(place))
        near = [touch for touches in lists for touch in _between(touches, start, end)]
        return sorted(dict.fromkeys(near), key=POSITION) if len(near) <= _MOST_COMPARED else None
