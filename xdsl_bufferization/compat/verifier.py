"""Makes xDSL's verifier linear in the number of blocks and of symbols.

It counts the blocks of a region once for each terminator, and searches the module once for each
call. The IR does not change while a region is verified, so both answers are kept for that long.
"""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr, UnregisteredOp
from xdsl.ir import Operation, Region
from xdsl.ir.core import RegionBlocks
from xdsl.traits import SymbolOpInterface, SymbolTable

from xdsl_bufferization.compat.patching import replace
from xdsl_bufferization.ir.nesting import room_to_recurse


class _LazyTable:
    """Reads a symbol table no further than a search from its start would, and only once."""

    def __init__(self, table: Operation):
        blocks = (block for region in table.regions for block in region.blocks)
        self._unread: Iterator[Operation] = (op for block in blocks for op in block.ops)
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
    tables: dict[Operation, _LazyTable] = field(default_factory=dict[Operation, _LazyTable])


_answers = ContextVar[_Answers | None]("answers", default=None)

_stock_verify = Region.verify
_stock_count = RegionBlocks.__len__
_stock_lookup = SymbolTable.lookup_symbol


@contextmanager
def unchanging_ir() -> Generator[None]:
    """Keeps the answers for a while, in which the IR must not change."""
    token = _answers.set(_answers.get() or _Answers())
    try:
        with room_to_recurse():
            yield
    finally:
        _answers.reset(token)


@replace(Region, "verify")
def verify_region(self: Region) -> None:
    if _answers.get() is not None:
        _stock_verify(self)
        return
    with unchanging_ir():
        _stock_verify(self)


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
    """An unregistered op may be a symbol table or not, so the search goes on outside it."""
    reference = name if isinstance(name, SymbolRefAttr) else SymbolRefAttr(name)
    tables = (_answers.get() or _Answers()).tables
    scope: Operation | None = op
    while scope is not None:
        if scope.has_trait(SymbolTable):
            if scope not in tables:
                tables[scope] = _LazyTable(scope)
            if (found := tables[scope].find(reference.root_reference)) is not None:
                return _nested_symbol(found, reference)
            if not isinstance(scope, UnregisteredOp) or scope.parent is None:
                return None
        scope = scope.parent_op()
    # There is no table at all, for which the stock method has an error.
    return _stock_lookup(op, name)


def _nested_symbol(root: Operation, reference: SymbolRefAttr) -> Operation | None:
    if not reference.nested_references:
        return root
    inner, *rest = reference.nested_references.data
    return SymbolTable.lookup_symbol(root, SymbolRefAttr(inner, rest))
