"""Finds the parts of an arena again, in IR that the planner has already rewritten.

An arena is any buffer that is used for nothing but `memref.view`s, and its parts are those views.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases, ModuleAliases
from xdsl_bufferization.analysis.lifetimes import Lifetime, Lifetimes
from xdsl_bufferization.analysis.packing import busiest_moment
from xdsl_bufferization.analysis.sizes import round_up
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces.data import (
    AllocationModel,
    FreeModel,
    Model,
)
from xdsl_bufferization.interfaces.slices import constant_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.tools.memory_use.records import Buffer


class ArenaPart(NamedTuple):
    arena: SSAValue
    offset: int | None
    """`None` where the program computes it."""
    lifetime: Lifetime


def arena_parts(
    function: Operation, module: ModuleAliases, buffers: Iterable[SSAValue]
) -> list[ArenaPart]:
    """The parts of those of `buffers` that are arenas."""
    places = {view: (arena, at) for arena in buffers for view, at in _parts_of(arena).items()}
    if not places:
        return []
    lifetimes = Lifetimes(_PartsAsAllocations(function, module, set(places))).of_new_buffers()
    return [ArenaPart(*places[one.buffer.op], one) for one in lifetimes if one.buffer.op in places]


def most_live(arena: Buffer, arena_alignment: int, part_alignments: Sequence[int]) -> int:
    """The most bytes of a static arena's parts that are live at once, with their padding."""
    # A view does not say what alignment it asked for. Take the greatest that all parts have.
    bits = arena_alignment | arena.size.factor
    for part in arena.parts:
        bits |= part.offset or 0
    common = bits & -bits
    padded = [
        part.item._replace(size=round_up(part.item.size, max(common, alignment)))
        for part, alignment in zip(arena.parts, part_alignments, strict=True)
    ]
    return busiest_moment(padded)[0]


class _PartsAsAllocations(Aliases):
    """Takes each of `parts` for a buffer of its own, as the planner did when it placed them."""

    def __init__(self, scope: Operation, module: ModuleAliases, parts: set[Operation]) -> None:
        self._parts = parts
        super().__init__(scope, module)

    def _visit(self, op: Operation, model: Model | None) -> None:
        super()._visit(op, AllocationModel() if op in self._parts else model)


def _views_of(buffer: SSAValue) -> list[memref.ViewOp]:
    """Its views, if it is used for nothing else."""
    users = [use.operation for use in buffer.uses]
    views = [op for op in users if isinstance(op, memref.ViewOp)]
    frees = sum(isinstance(model_of(op), FreeModel) for op in users)
    return views if len(views) + frees == len(users) else []


def _parts_of(arena: SSAValue) -> dict[Operation, int | None]:
    """The innermost views of `arena`, with their offsets."""
    parts: dict[Operation, int | None] = {}
    pending = [(view, constant_of(view.byte_shift)) for view in _views_of(arena)]
    while pending:
        view, offset = pending.pop()
        inner = [(other, constant_of(other.byte_shift)) for other in _views_of(view.result)]
        if offset is None or not inner or any(shift is None for _, shift in inner):
            parts[view] = offset
        else:
            pending += [(other, offset + (shift or 0)) for other, shift in inner]
    return parts
