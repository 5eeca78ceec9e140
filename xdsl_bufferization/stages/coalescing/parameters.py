"""Lets private functions take slices, by widening the layouts of their parameters."""

from collections.abc import Iterable
from typing import cast

from xdsl.ir import BlockArgument, Operation

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.stand_ins import Retyping, view_types
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.rewriting.signatures import set_signature

_DEEPEST_CALL = 8


def _widest(layout: BufferType) -> BufferType:
    """Any layout in which the elements of a row are adjacent."""
    return layout.with_strides([*[None] * (len(layout.shape) - 1), 1], None)


class Parameters:
    """Operands may differ in layout from their parameters until `finish`."""

    def __init__(self, calls: CallGraph) -> None:
        self._calls = calls
        self._takes_slices: dict[BlockArgument, bool] = {}
        self._depth = 0

    def takes(self, call: Operation, index: int, layout: BufferType) -> bool:
        """Ask only once the callee's body is final."""
        callee = self._calls.callee.get(call)
        if callee is None or callee in self._calls.recursive or not self._calls.is_internal(callee):
            return False
        parameter = callee.body.blocks[0].args[index]
        declared = BufferType.of(parameter.type)
        if not declared.shape or layout.all_strides[-1:] != (1,) or declared.all_strides[-1] != 1:
            return False
        if parameter not in self._takes_slices and self._depth < _DEEPEST_CALL:
            widest = _widest(declared)
            self._depth += 1
            self._takes_slices[parameter] = view_types(parameter, widest, self.takes) is not None
            self._depth -= 1
        return self._takes_slices.get(parameter, False)

    def finish(self, callers_first: Iterable[Operation], rewriter: IRRewriter) -> None:
        if not any(self._takes_slices.values()):
            return
        for function in callers_first:
            if isinstance(function, func.FuncOp) and self._calls.is_internal(function):
                self._widen(function, rewriter)

    def _widen(self, function: func.FuncOp, rewriter: IRRewriter) -> None:
        """Gives each parameter the most exact layout that is true of all its operands."""
        calls, parameters = self._calls.calls_to[function], function.body.blocks[0].args
        if not (widened := [value for value in parameters if self._takes_slices.get(value)]):
            return
        for parameter in widened:
            layout, *others = (BufferType.of(operands_of(c)[parameter.index].type) for c in calls)
            for other in others:
                layout = layout.join(other)
            if (views := view_types(parameter, layout, self.takes)) is None:
                layout = _widest(layout)
                views = cast(Retyping, view_types(parameter, layout, self.takes))
            for value, new_type in ((parameter, layout), *views):
                rewriter.retype(value, new_type.memref())
        types = [parameter.type for parameter in parameters]
        set_signature(rewriter, function, types, function.function_type.outputs.data)
        for call in calls:
            builder = rewriter.builder(call)
            rewriter.set_operands(call, list(map(builder.cast, operands_of(call), types)))
