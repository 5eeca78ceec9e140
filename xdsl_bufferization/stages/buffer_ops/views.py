"""Replaces each view by the whole buffer that it shows, and index arithmetic.

Invariant: every view, and every buffer whose type changes, has a window. All windows are made
while the old types still stand. Where a window is handed on, its base goes in the old place, and
the numbers that the old type left open follow as `index` values.
"""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.scopes import nested_ops
from xdsl_bufferization.analysis.sizes import element_bytes
from xdsl_bufferization.dialects import arith, memref
from xdsl_bufferization.interfaces.allocator import Allocator
from xdsl_bufferization.interfaces.builder import BufferBuilder, segment_sizes
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType, is_buffer
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.ir.graphs import components
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.checkpoint import undone_on_refusal
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import replace_chained
from xdsl_bufferization.stages.buffer_ops.copies import expand_copy
from xdsl_bufferization.stages.buffer_ops.globals import retype_blank_global
from xdsl_bufferization.stages.buffer_ops.handing_on import WindowCarrier
from xdsl_bufferization.stages.buffer_ops.mixed_types import separate_types
from xdsl_bufferization.stages.buffer_ops.storage import (
    ALLOCATIONS,
    BUFFER_OPERAND,
    StoragePlan,
    element_ratio,
    is_view,
    plan_storage,
)
from xdsl_bufferization.stages.buffer_ops.windows import (
    VIEWS,
    Window,
    WindowBuilder,
    storage_window,
)


def fold_views(calls: CallGraph, rewriter: IRRewriter) -> None:
    ops = [op for scope in calls.scopes for op in nested_ops(scope)]
    if not any(isinstance(op, VIEWS) for op in ops):
        return
    with undone_on_refusal(*calls.scopes):
        # A copy cannot take a whole buffer in the place of a view, but its loads and stores can.
        for op in ops:
            if isinstance(op, memref.CopyOp):
                expand_copy(op, rewriter.builder(op))
                rewriter.erase(op)
        separate_types(calls, ops, rewriter)
        plan = plan_storage(calls)
        with undone_on_refusal(*dict.fromkeys(plan.globals.values())):
            _ViewFolder(calls, plan, rewriter).run()


class _ViewFolder:
    def __init__(self, calls: CallGraph, plan: StoragePlan, rewriter: IRRewriter) -> None:
        self._plan, self._rewriter = plan, rewriter
        self._windows: dict[SSAValue, Window] = {}
        self._built: list[Operation] = []
        self._carrier = WindowCarrier(calls, plan, rewriter, self._builder)

    def run(self) -> None:
        families = self._plan.families
        self._windows |= self._carrier.add_receivers()
        for family in families:
            if (storage := family.storage) is not None:
                self._windows |= {one: self._allocated(one, storage) for one in family.allocations}
        views = _sources_first([op for family in families for op in family.views])
        for op in views:
            source = self._window(operands_of(op)[0], op)
            self._windows[op.results[0]] = WindowBuilder(self._builder(op)).view(source)

        replacements: dict[SSAValue, SSAValue] = {}
        for op in views:
            if isinstance(op, memref.ExtractStridedMetaDataOp):
                replacements |= self._metadata(op)
        accesses = [op for family in families for op in family.accesses]
        inputs = [value for op in (*views, *accesses) for value in operands_of(op)]
        for op in accesses:
            if (window := self._windows.get(operands_of(op)[BUFFER_OPERAND[type(op)]])) is not None:
                replacements |= self._access(op, window)
        self._carrier.hand_on(self._window)
        replacements |= {op.results[0]: self._windows[op.results[0]].base for op in views}

        self._retype()
        self._carrier.update_signatures()
        replace_chained(self._rewriter, replacements)
        for op in dict.fromkeys(cast(Operation, value.owner) for value in replacements):
            self._rewriter.erase(op)
        built = [value for op in self._built for value in op.results]
        self._rewriter.erase_unused([v for v in (*inputs, *built) if not is_buffer(v)])

    def _builder(self, anchor: Operation) -> BufferBuilder:
        """What it builds is erased again if nothing comes to use it."""

        def note(op: Operation) -> None:
            self._built.append(op)
            self._rewriter.notify_inserted(op)

        return BufferBuilder(anchor, Allocator(), note)

    def _window(self, buffer: SSAValue, user: Operation) -> Window:
        return self._windows.get(buffer) or WindowBuilder(self._builder(user)).whole(buffer)

    def _allocated(self, buffer: OpResult, storage: BufferType) -> Window:
        """Gives an allocation the size of its storage, and returns where its elements are."""
        op, old = buffer.op, BufferType.of(buffer.type)
        builder = self._builder(op)
        windows, dynamic = WindowBuilder(builder), iter(operands_of(op))
        sizes = [next(dynamic) if size is None else size for size in old.shape]
        if not storage.is_static:
            assert isinstance(op, ALLOCATIONS)
            ratio = element_ratio(old, storage)
            count = windows.quotient(builder.add(windows.product(sizes), ratio - 1), ratio)
            self._rewriter.set_operands(op, [builder.index(count)])
            self._rewriter.set_property(op, "operandSegmentSizes", segment_sizes(1, 0))
        return storage_window(buffer, storage, 0, windows.dense_axes(sizes))

    def _metadata(self, op: memref.ExtractStridedMetaDataOp) -> dict[SSAValue, SSAValue]:
        builder = self._builder(op)
        windows = WindowBuilder(builder)
        window = windows.flat(self._window(op.source, op))
        numbers = [windows.offset(window)]
        numbers += [axis.size for axis in window.axes] + [axis.stride for axis in window.axes]
        return dict(zip(op.results[1:], map(builder.index, numbers), strict=True))

    def _access(self, op: Operation, window: Window) -> dict[SSAValue, SSAValue]:
        """Changes `op` in place, or returns what replaces its result."""
        builder = self._builder(op)
        if isinstance(op, memref.LoadOp | memref.StoreOp):
            indices = map(builder.index, WindowBuilder(builder).indices(window, op.indices))
            stored = operands_of(op)[: BUFFER_OPERAND[type(op)]]
            self._rewriter.set_operands(op, [*stored, window.base, *indices])
        elif isinstance(op, memref.RankOp):
            return {op.results[0]: builder.index(len(window.axes))}
        elif isinstance(op, memref.DimOp):
            return {op.results[0]: _size_along(op.index, window, builder)}
        elif isinstance(op, memref.ExtractAlignedPointerAsIndexOp) and window.origin != 0:
            start = type(op).create(operands=[window.base], result_types=[IndexType()])
            width = element_bytes(BufferType.of(op.source.type).element) or 1
            shift = builder.multiply(window.origin, width)
            return {
                op.results[0]: builder.index(builder.add(builder.insert(start).results[0], shift))
            }
        return {}

    def _retype(self) -> None:
        for family in self._plan.families:
            if family.storage is None:
                continue
            for buffer in (*family.allocations, *family.receivers):
                self._rewriter.retype(buffer, family.storage.memref())
            globals_ = [self._plan.globals.get(buffer) for buffer in family.allocations]
            for op in dict.fromkeys(globals_):
                if op is not None:
                    retype_blank_global(op, family.storage, self._rewriter)


def _sources_first(views: Sequence[Operation]) -> list[Operation]:
    def source_view(op: Operation) -> list[Operation]:
        source = operands_of(op)[0]
        return [cast(Operation, source.owner)] if is_view(source) else []

    ordered = [op for component in components(views, source_view) for op in component]
    seen: set[Operation] = set()
    for op in ordered:
        if not seen.issuperset(source_view(op)):
            raise BufferizationError.at(op, "is a view of itself. Erase its unreachable block.")
        seen.add(op)
    return ordered


def _size_along(axis: SSAValue, window: Window, builder: BufferBuilder) -> SSAValue:
    sizes = [one.size for one in window.axes]
    if (known := constant_of(axis)) is not None and 0 <= known < len(sizes):
        return builder.index(sizes[known])
    size = builder.index(0)
    for number, candidate in enumerate(sizes):
        is_asked = builder.insert(arith.CmpiOp(axis, builder.index(number), "eq"))
        size = builder.insert(arith.SelectOp(is_asked, builder.index(candidate), size)).result
    return size
