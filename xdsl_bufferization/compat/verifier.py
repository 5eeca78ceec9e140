"""Makes xDSL's verifier linear in the number of blocks and of symbols.

It counts the blocks of a region once for each terminator, and searches the module once for each
call. The IR does not change while a region is verified, so both answers are kept for that long.
"""

from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation, Region
from xdsl.ir.core import RegionBlocks
from xdsl.traits import SymbolOpInterface, SymbolTable

from xdsl_bufferization.compat.nesting import room_to_recurse
from xdsl_bufferization.compat.patching import replace


class _SymbolIndex:
    """Reads a symbol table no further than a search from its start would, and only once."""

    def __init__(self, table: Operation):
        self._unread: Iterator[Operation] = iter(table.regions[0].block.ops)
        self._symbols: dict[StringAttr | None, Operation] = {}

    def find(self, name: StringAttr) -> Operation | None:
        while name not in self._symbols and (op := next(self._unread, None)) is not None:
            if (symbol := op.get_trait(SymbolOpInterface)) is not None:
                self._symbols.setdefault(symbol.get_sym_attr_name(op), op)
        return self._symbols.get(name)


@dataclass
class _Answers:
    block_counts: dict[object, int] = field(default_factory=dict[object, int])
    """By the first block of the region."""
    tables: dict[Operation, _SymbolIndex] = field(default_factory=dict[Operation, _SymbolIndex])


_answers = ContextVar[_Answers | None]("answers", default=None)

_stock_verify = Region.verify
_stock_count = RegionBlocks.__len__
_stock_lookup = SymbolTable.lookup_symbol


@replace(Region, "verify")
def verify_region(self: Region) -> None:
    if _answers.get() is not None:
        _stock_verify(self)
        return
    token = _answers.set(_Answers())
    try:
        with room_to_recurse():
            _stock_verify(self)
    finally:
        _answers.reset(token)


@replace(RegionBlocks, "__len__")
def count_blocks(self: RegionBlocks) -> int:
    if (first := self.first) is None or first.next_block is None:
        return int(first is not None)
    if (answers := _answers.get()) is None:
        return _stock_count(self)
    if first not in answers.block_counts:
        answers.block_counts[first] = _stock_count(self)
    return answers.block_counts[first]


@replace(SymbolTable, "lookup_symbol")
@staticmethod
def lookup_symbol(op: Operation, name: str | StringAttr | SymbolRefAttr) -> Operation | None:
    table: Operation | None = op
    while table is not None and not table.has_trait(SymbolTable):
        table = table.parent_op()
    if table is None or (answers := _answers.get()) is None:
        return _stock_lookup(op, name)
    if table not in answers.tables:
        answers.tables[table] = _SymbolIndex(table)
    reference = name if isinstance(name, SymbolRefAttr) else SymbolRefAttr(name)
    found = answers.tables[table].find(reference.root_reference)
    if found is None or not reference.nested_references:
        return found
    inner, *rest = reference.nested_references.data
    return SymbolTable.lookup_symbol(found, SymbolRefAttr(inner, rest))
