"""Puts another buffer, of any layout, in the place of an allocation."""

from collections.abc import Sequence
from itertools import pairwise
from typing import cast

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import Rewriter

from xdsl_bufferization.analysis.sizes import Size, Sizes
from xdsl_bufferization.analysis.sizes import product as size_product
from xdsl_bufferization.analysis.stand_ins import CallTakes, Retyping, view_types
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import BufferType, ViewModel
from xdsl_bufferization.interfaces.types import product
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter

_Groups = list[range]


class Substitution:
    """A checked plan. If it `is_possible`, insert its `views` and `apply` it."""

    def __init__(
        self,
        allocation: OpResult,
        shown_as: SSAValue,
        host: SSAValue,
        sizes: Sizes,
        call_takes: CallTakes,
    ) -> None:
        """`shown_as` is all of `allocation`, and has the sizes of `host` at run time."""
        self._allocation = allocation
        self.views: list[Operation] = []
        """New ops, not yet inserted, that give `host` the shape of the allocation."""
        self._new_types: Retyping = []
        self._value = host
        self.is_possible = self._adapt(shown_as, sizes) and self._retype_users(call_takes)
        while self.views and not self.is_possible:
            self.views.pop().erase()

    def apply(self, rewriter: IRRewriter) -> None:
        """The caller has inserted `views`."""
        for value, new_type in self._new_types:
            rewriter.retype(value, new_type.memref())
        rewriter.replace_all_uses(self._allocation, self._value)
        rewriter.erase(self._allocation.op)

    def _adapt(self, shown_as: SSAValue, sizes: Sizes) -> bool:
        wanted, host = BufferType.of(self._allocation.type), BufferType.of(self._value.type)
        if shown_as is self._allocation:
            if wanted.shape == host.shape:
                return True
            cast_type = host._replace(shape=wanted.shape).memref()
            view = memref.CastOp.create(operands=[self._value], result_types=[cast_type])
            return self._append(view)
        return BufferType.of(shown_as.type).shape == host.shape and self._reshape(shown_as, sizes)

    def _reshape(self, shown_as: SSAValue, sizes: Sizes) -> bool:
        """Undoes the reshapes that lead to `shown_as`, with one collapse and one expansion."""
        wanted, host = BufferType.of(self._allocation.type), BufferType.of(self._value.type)
        old, new = sizes.shape(shown_as), sizes.shape(self._allocation)
        if (old, host.shape) == (new, wanted.shape):
            return True
        if (groups := _common_groups(old, new)) is None:
            return False
        merged, split = groups
        middle = tuple(product([host.shape[axis] for axis in group]) for group in merged)
        parts = [[wanted.shape[axis] for axis in group] for group in split]
        # MLIR cannot lower an expansion into two dynamic sizes.
        if middle != tuple(map(product, parts)) or any(part.count(None) > 1 for part in parts):
            return False
        if len(middle) != len(old):
            middle_type = wanted._replace(shape=middle).memref()
            if not self._append(memref.CollapseShapeOp.get(self._value, merged, middle_type)):
                return False
        dynamic = iter(operands_of(self._allocation.op))
        shape = [next(dynamic) if size is None else size for size in wanted.shape]
        return len(middle) == len(new) or self._append(
            memref.ExpandShapeOp.get(self._value, split, shape, wanted.memref())
        )

    def _append(self, view: Operation) -> bool:
        self.views.append(view)
        model = cast(ViewModel, model_of(view))
        if (view_type := model.view_type(view, BufferType.of(self._value.type))) is None:
            return False
        self._value = Rewriter.replace_value_with_new_type(view.results[0], view_type.memref())
        return True

    def _retype_users(self, call_takes: CallTakes) -> bool:
        if self._value.type == self._allocation.type:
            return True
        new_types = view_types(self._allocation, BufferType.of(self._value.type), call_takes)
        self._new_types = new_types or []
        return new_types is not None


def _common_groups(a: Sequence[Size], b: Sequence[Size]) -> tuple[_Groups, _Groups] | None:
    """Splits the axes of two shapes into as many runs with equal volumes as can be."""
    volume = size_product(a)
    if volume != size_product(b) or not volume.factor:
        return None
    if not a or not b:
        return [], []
    ends_a, ends_b = (
        {size_product(shape[:end]): end for end in range(len(shape), 0, -1)} for shape in (a, b)
    )
    cuts = sorted(
        (i, ends_b[v]) for v, i in ends_a.items() if v in ends_b and v not in (Size(1), volume)
    )
    runs = list(pairwise([(0, 0), *cuts, (len(a), len(b))]))
    return [range(i, k) for (i, _), (k, _) in runs], [range(j, k) for (_, j), (_, k) in runs]
