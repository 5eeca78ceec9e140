"""Upper bounds for sizes that change from one iteration of a loop to the next."""

from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr

from xdsl_bufferization.analysis.order import ProgramOrder
from xdsl_bufferization.analysis.sizes import Size, Sizes
from xdsl_bufferization.analysis.slices import constant_of
from xdsl_bufferization.dialects import affine, arith
from xdsl_bufferization.interfaces.data import ViewModel
from xdsl_bufferization.interfaces.types import BufferType, is_buffer

# A bound may be far above every size that occurs, so only small ones are worth their memory.
_MOST_BYTES = 1 << 18


class SizeBounds:
    """A size is at most the constants in its minimum, and what it is the size of a slice of."""

    def __init__(self, order: ProgramOrder, sizes: Sizes) -> None:
        self._order, self._sizes = order, sizes
        self._slices: dict[int, tuple[SSAValue, int]] | None = None

    def bytes_at_most(self, size: Size, allocation: Operation, slices: bool = True) -> Size | None:
        """A small static size that is enough whenever `allocation` runs."""
        most = size.factor
        for unknown in size.unknowns:
            bounds = self._from_minimum(unknown)
            if slices:
                bounds += self._from_slice(unknown, allocation)
            if not bounds:
                return None
            most *= max(min(bounds), 0)
        return Size(most) if most <= _MOST_BYTES else None

    def _from_minimum(self, unknown: int) -> list[int]:
        origin = self._sizes.origins[unknown]
        op = origin.owner if isinstance(origin, SSAValue) else None
        if isinstance(op, affine.MinOp):
            return [e.value for e in op.map.data.results if isinstance(e, AffineConstantExpr)]
        if isinstance(op, arith.MinSIOp | arith.MinUIOp):
            return [n for n in map(constant_of, op.operands) if n is not None and n >= 0]
        return []

    def _from_slice(self, unknown: int, allocation: Operation) -> list[int]:
        if self._slices is None:
            self._slices = self._first_slices()
        view, extent = self._slices.get(unknown, (None, 0))
        return [extent] if view is not None and self._order.is_available(view, allocation) else []

    def _first_slices(self) -> dict[int, tuple[SSAValue, int]]:
        """For an unknown, the first slice of that length out of a static dimension."""
        found: dict[int, tuple[SSAValue, int]] = {}
        for op, model in zip(self._order.ops, self._order.models, strict=True):
            if not isinstance(model, ViewModel) or not is_buffer(op.results[0]):
                continue
            if (part := model.slice(op)) is None:
                continue
            shape = BufferType.of(op.operands[0].type).shape
            for length, stride, extent in zip(part.sizes, part.strides, shape, strict=True):
                size = self._sizes.of(length)
                if extent and constant_of(stride) and size.factor == 1 == len(size.unknowns):
                    found.setdefault(size.unknowns[0], (op.results[0], extent))
        return found
