"""Gives each type of element an allocation of its own, where views of several share bytes.

That the lifetimes of the views are apart is not enough: a program may store through one and then
load through the next to reinterpret the bytes. So each load must see only stores of its own type.
"""

from collections.abc import Sequence
from math import prod
from typing import cast

from xdsl.ir import Attribute, Operation, Region, SSAValue

from xdsl_bufferization.analysis.call_graph import CallGraph
from xdsl_bufferization.analysis.sizes import element_bytes
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.interfaces.types import BufferType
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.buffer_ops.footprints import ViewUses
from xdsl_bufferization.stages.buffer_ops.storage import ALLOCATIONS

_ViewsByType = dict[Attribute, dict[SSAValue, int]]
"""Each view has the byte at which it starts."""


def separate_types(calls: CallGraph, ops: Sequence[Operation], rewriter: IRRewriter) -> None:
    found = {op: _views_of(op.results[0]) for op in ops if isinstance(op, ALLOCATIONS)}
    if not (mixed := {op: views for op, views in found.items() if len(views) > 1}):
        return
    uses = ViewUses(calls)
    for op, by_type in mixed.items():
        starts = {view: start for views in by_type.values() for view, start in views.items()}
        if uses.keep_to_their_types(starts, cast(Region, op.parent_region())):
            _split(op, by_type, rewriter)


def _views_of(buffer: SSAValue) -> _ViewsByType:
    """Nothing unless it is only freed, and viewed at known places."""
    found: _ViewsByType = {}
    for op in reversed([use.operation for use in buffer.uses]):
        if isinstance(op, memref.ViewOp) and (start := constant_of(op.byte_shift)) is not None:
            found.setdefault(BufferType.of(op.result.type).element, {})[op.result] = start
        elif not isinstance(op, memref.DeallocOp):
            return {}
    return found if BufferType.of(buffer.type).is_static else {}


def _split(allocation: Operation, by_type: _ViewsByType, rewriter: IRRewriter) -> None:
    old = allocation.results[0]
    frees = [use.operation for use in old.uses if isinstance(use.operation, memref.DeallocOp)]
    for element, views in by_type.items():
        width, first = element_bytes(element) or 1, min(views.values())
        counts = {view: prod(cast(tuple[int], BufferType.of(view.type).shape)) for view in views}
        end = max(start + counts[view] * width for view, start in views.items())
        new = rewriter.builder(allocation).insert(allocation.clone()).results[0]
        rewriter.retype(new, BufferType.of(old.type)._replace(shape=(end - first,)).memref())
        for view, start in views.items():
            op = cast(memref.ViewOp, view.owner)
            shift = op.byte_shift
            rewriter.set_operands(op, [new, rewriter.builder(op).index(start - first)])
            rewriter.erase_unused([shift])
        for free in frees:
            rewriter.builder(free).insert(free.clone({old: new}))
    for op in (*frees, allocation):
        rewriter.erase(op)
