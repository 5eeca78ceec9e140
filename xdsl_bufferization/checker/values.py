"""Scalars, vectors and tensors: immutable NumPy data that knows which elements are undefined."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from xdsl_bufferization.checker.faults import Fault, FaultKind, shape_text

Array = NDArray[Any]
Shape = tuple[int, ...]
Index = tuple[Any, ...]
"""An integer or an array of integers for each dimension. `()` selects all elements."""

TAINT = np.uint16
"""0 for a defined element. Otherwise it numbers the op that made the uninitialized memory."""


class Data:
    """`taint` is None or has the shape of `values`. Neither is ever changed in place."""

    __slots__ = ("taint", "values")

    def __init__(self, values: Any, taint: Any = None) -> None:
        self.values = values
        self.taint = taint

    @property
    def shape(self) -> Shape:
        return self.values.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    @property
    def origin(self) -> int:
        """The taint of some undefined element, or 0 where all are defined."""
        return 0 if self.taint is None else int(self.taint.max(initial=0))

    def moved(self, move: Callable[[Any], Any]) -> "Data":
        """Rearranges the elements. Their taints go with them."""
        return Data(move(self.values), None if self.taint is None else move(self.taint))

    def at(self, index: Index) -> "Data":
        return Data(self.values[index], None if self.taint is None else self.taint[index])

    def broadcast(self, shape: Shape) -> "Data":
        return self if self.shape == shape else self.moved(lambda a: np.broadcast_to(a, shape))

    def updated(self, index: Index, part: "Data") -> "Data":
        def update(whole: Array, new: Array) -> Array:
            changed = np.array(whole)
            changed[index] = new
            return changed

        return merged(update, [self, part])


def merged(merge: Callable[..., Any], parts: Sequence[Data]) -> Data:
    """Picks elements from several values, without computing. Their taints go with them."""
    values = merge(*[part.values for part in parts])
    if all(part.taint is None for part in parts):
        return Data(values)
    taint = merge(*[np.zeros(p.shape, TAINT) if p.taint is None else p.taint for p in parts])
    return Data(values, taint if taint.any() else None)


def computed(values: Any, sources: Iterable[Data]) -> Data:
    """A result that is undefined wherever one of its sources is."""
    taint = None
    for source in sources:
        if source.taint is not None:
            taint = source.taint if taint is None else np.maximum(taint, source.taint)
    return Data(values, None if taint is None else np.broadcast_to(taint, values.shape))


def index_value(number: int) -> Data:
    """Wraps around at 64 bits, as an `index` does."""
    return Data(np.int64((number + 2**63) % 2**64 - 2**63))


def check_same_shape(one: Shape, other: Shape) -> None:
    if one != other:
        problem = f"needs equal shapes, and has {shape_text(one)} and {shape_text(other)}"
        raise Fault(FaultKind.WRONG_TYPE, problem)
