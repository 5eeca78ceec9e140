"""`elevate-allocs-to-globals`: gives static allocations a global each, where that is safe."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import BoolAttr, ModuleOp, StringAttr, UnitAttr
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from xdsl_bufferization.analysis.aliases import BufferUse
from xdsl_bufferization.analysis.static_storage import StaticStorage
from xdsl_bufferization.compat.errors import describe
from xdsl_bufferization.compat.passes import BufferPass
from xdsl_bufferization.compat.raw_ir import operands_of, ops_of, replace_values
from xdsl_bufferization.dialects import arith, bufferization, memref, scf
from xdsl_bufferization.interfaces import AllocationModel, Allocator, BufferBuilder
from xdsl_bufferization.interfaces.registry import model_of
from xdsl_bufferization.transforms.module_pattern import Erase, ModulePattern, erase_unused

__all__ = ["ElevateAllocsToGlobals", "ElevateAllocsToGlobalsPass"]


def _unused_names(module: Operation) -> Iterator[str]:
    symbols = (op.get_attr_or_prop("sym_name") for op in ops_of(module.regions[0].block))
    used = {symbol.data for symbol in symbols if isinstance(symbol, StringAttr)}
    names = (f"global_alloc_{number}" if number else "global_alloc" for number in count())
    return (name for name in names if name not in used)


def _use_global(buffer: OpResult, name: str, place: InsertPoint) -> SSAValue:
    alignment = cast(AllocationModel, model_of(buffer.op)).alignment(buffer.op)
    storage = memref.GlobalOp.get(StringAttr(name), buffer.type, UnitAttr(), alignment=alignment)
    storage.location = buffer.op.location
    Rewriter.insert_op(storage, place)
    op = BufferBuilder(buffer.op, Allocator()).insert(memref.GetGlobalOp(name, buffer.type))
    op.memref.name_hint = buffer.name_hint
    return op.memref


def _remove_frees(frees: Sequence[BufferUse], erase: Erase) -> None:
    """Also removes the run-time checks and the views that only served them."""
    freed_by: dict[Operation, set[int]] = {}
    for use in frees:
        freed_by.setdefault(use.op, set()).add(use.index)
    unused: list[SSAValue] = []
    for op, freed in freed_by.items():
        if type(op) is bufferization.DeallocOp:
            _keep_other_entries(op, freed)
        while True:
            parent = op.parent_op()
            unused += operands_of(op)
            erase(op)
            if type(parent) is not scf.IfOp or parent.results or not _is_empty(parent):
                break
            op = parent
    erase_unused(unused, erase)


def _is_empty(op: Operation) -> bool:
    return all(block.first_op is block.last_op for region in op.regions for block in region.blocks)


def _keep_other_entries(op: bufferization.DeallocOp, freed: set[int]) -> None:
    builder = BufferBuilder(op, Allocator())
    entries = enumerate(zip(op.memrefs, op.conditions, strict=True))
    if kept := [entry for index, entry in entries if index not in freed]:
        buffers, conditions = [buffer for buffer, _ in kept], [condition for _, condition in kept]
        flags = builder.insert(bufferization.DeallocOp(buffers, conditions, op.retained)).results
    else:
        flags = [
            builder.insert(arith.ConstantOp(BoolAttr.from_bool(False))).result for _ in op.results
        ]
    replace_values(dict(zip(op.results, flags, strict=True)))


@dataclass(frozen=True, kw_only=True)
class ElevateAllocsToGlobals(ModulePattern):
    """Replaces static allocations by private globals, and removes their frees."""

    explain: bool = False
    """Says on standard error why each remaining allocation stayed."""

    def rewrite_module(self, module: ModuleOp, erase: Erase = Rewriter.erase_op) -> bool:
        storage = StaticStorage(module)
        names: dict[Operation, Iterator[str]] = {}
        replacements: dict[SSAValue, SSAValue] = {}
        for buffer, scope in storage.allocations.items():
            if (reason := storage.reasons.get(buffer)) is not None:
                if self.explain:
                    name = f"%{buffer.name_hint} = " if buffer.name_hint else ""
                    remark = f"{name}{describe(buffer.op)} stays on the heap: {reason}"
                    print(f"remark: {remark}", file=sys.stderr)
                continue
            table = scope if isinstance(scope, ModuleOp) else cast(Operation, scope.parent_op())
            if table not in names:
                names[table] = _unused_names(table)
            block = table.regions[0].block
            place = InsertPoint.at_start(block) if table is scope else InsertPoint.before(scope)
            replacements[buffer] = _use_global(buffer, next(names[table]), place)
        replace_values(replacements)
        for buffer in replacements:
            erase(cast(Operation, buffer.owner))
        _remove_frees(storage.frees, erase)
        return bool(replacements)


@dataclass(frozen=True, kw_only=True)
class ElevateAllocsToGlobalsPass(BufferPass):
    """Turns static allocations into globals. No two threads may enter the module at once."""

    name = "elevate-allocs-to-globals"

    explain: bool = False
    """Says on standard error why each remaining allocation stayed."""

    def run(self, ctx: Context, module: ModuleOp) -> None:
        ElevateAllocsToGlobals(explain=self.explain).rewrite_module(module)
