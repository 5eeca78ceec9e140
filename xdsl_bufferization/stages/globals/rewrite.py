"""Replaces the chosen allocations by globals, and removes their frees."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects.builtin import BoolAttr, StringAttr, UnitAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from xdsl_bufferization.analysis.groups import BufferUse
from xdsl_bufferization.analysis.symbols import SymbolIndex, table_of
from xdsl_bufferization.dialects import arith, bufferization, memref, scf
from xdsl_bufferization.interfaces import AllocationModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.rewriter import IRRewriter
from xdsl_bufferization.stages.globals.static_storage import StaticStorage


def use_globals(storage: StaticStorage, symbols: SymbolIndex, rewriter: IRRewriter) -> None:
    replacements: dict[SSAValue, SSAValue] = {}
    for buffer, scope in storage.allocations.items():
        if buffer in storage.reasons:
            continue
        table = table_of(scope)
        name = symbols.unused_name(table, "global_alloc", first_suffix=1)
        if table is scope:
            place = InsertPoint.at_start(table.regions[0].block)
        else:
            place = InsertPoint.before(scope)
        replacements[buffer] = _use_global(rewriter, buffer, name, place)
    rewriter.replace_uses(replacements)
    for buffer in replacements:
        rewriter.erase(cast(Operation, buffer.owner))
    _remove_frees(storage.frees, rewriter)


def _use_global(rewriter: IRRewriter, buffer: OpResult, name: str, place: InsertPoint) -> SSAValue:
    alignment = cast(AllocationModel, model_of(buffer.op)).alignment(buffer.op)
    storage = memref.GlobalOp.get(StringAttr(name), buffer.type, UnitAttr(), alignment=alignment)
    storage.location = buffer.op.location
    rewriter.insert(storage, place)
    op = rewriter.builder(buffer.op).insert(memref.GetGlobalOp(name, buffer.type))
    op.memref.name_hint = buffer.name_hint
    return op.memref


def _remove_frees(frees: Sequence[BufferUse], rewriter: IRRewriter) -> None:
    """Also removes the run-time checks and the views that only served them."""
    freed_by: dict[Operation, set[int]] = {}
    for use in frees:
        freed_by.setdefault(use.op, set()).add(use.index)
    unused: list[SSAValue] = []
    for op, freed in freed_by.items():
        if type(op) is bufferization.DeallocOp:
            _keep_other_entries(op, freed, rewriter)
        while True:
            parent = op.parent_op()
            unused += operands_of(op)
            rewriter.erase(op)
            if type(parent) is not scf.IfOp or parent.results or not _is_empty(parent):
                break
            op = parent
    rewriter.erase_unused(unused)


def _is_empty(op: Operation) -> bool:
    return all(block.first_op is block.last_op for region in op.regions for block in region.blocks)


def _keep_other_entries(op: bufferization.DeallocOp, freed: set[int], rewriter: IRRewriter) -> None:
    builder = rewriter.builder(op)
    entries = enumerate(zip(op.memrefs, op.conditions, strict=True))
    if kept := [entry for index, entry in entries if index not in freed]:
        buffers, conditions = [buffer for buffer, _ in kept], [condition for _, condition in kept]
        flags = builder.insert(bufferization.DeallocOp(buffers, conditions, op.retained)).results
    else:
        flags = [
            builder.insert(arith.ConstantOp(BoolAttr.from_bool(False))).result for _ in op.results
        ]
    rewriter.replace_uses(dict(zip(op.results, flags, strict=True)))
