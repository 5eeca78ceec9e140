"""What the symbols of a module name, and who names them.

Invariant: the answers are true as long as the index is told of each op that comes, changes or goes.
A scope that has changed is read again when it is next asked about.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.symbol_table import SymbolTableCollection

from xdsl_bufferization.analysis.scopes import MODULES, SCOPES, scope_of, scopes_in
from xdsl_bufferization.analysis.units import Unit, Units, member_of
from xdsl_bufferization.dialects import func, memref
from xdsl_bufferization.interfaces.control import CallModel
from xdsl_bufferization.ir.raw import ops_of
from xdsl_bufferization.ir.tree import ancestors
from xdsl_bufferization.models.lookup import model_of

_MAY_NAME_SYMBOLS = frozenset[type]((SymbolRefAttr, ArrayAttr, DictionaryAttr))


_LISTS_OF_OTHER_THINGS = frozenset(("indexing_maps", "iterator_types", "reassociation"))


def symbols_named_by(op: Operation) -> Iterator[tuple[str, SymbolRefAttr]]:
    for entries in (op.properties, op.attributes):
        for name, entry in entries.items():
            if type(entry) not in _MAY_NAME_SYMBOLS or name in _LISTS_OF_OTHER_THINGS:
                continue
            pending = [entry]
            while pending:
                attribute = pending.pop()
                if type(attribute) is SymbolRefAttr:
                    yield name, attribute
                elif type(attribute) is DictionaryAttr:
                    pending += attribute.data.values()
                elif type(attribute) is ArrayAttr:
                    pending += attribute.data


class SymbolUse(NamedTuple):
    op: Operation
    target: Operation
    is_call: bool
    """`op` is a direct call of `target`."""


def symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def table_of(scope: Operation) -> Operation:
    """The module in which the ops of `scope` look symbols up."""
    while type(scope) not in MODULES and (parent := scope.parent_op()) is not None:
        scope = parent
    return scope


class SymbolIndex:
    """Covers the outermost module around `op`. Each part is computed when it is first needed."""

    def __init__(self, op: Operation) -> None:
        self.root = [op, *ancestors(op)][-1]
        self._tables = SymbolTableCollection()
        self._added: dict[tuple[Operation, str], Operation] = {}
        """Symbols that came later. xDSL's tables cannot grow."""
        self._names: dict[Operation, set[str]] = {}
        self._suffixes: dict[tuple[Operation, str], Iterator[int]] = {}
        self._uses: dict[Operation, list[SymbolUse]] = {}
        self._named: dict[Operation, dict[Operation, None]] = {}
        """For a scope, the ops that it names."""
        self._naming: dict[Operation, dict[Operation, None]] = {}
        """For an op, the scopes that name it."""
        self._rank: dict[Operation, int] = {}
        """The place in the text of each op right in a module. New ones count as last."""
        self._units = Units(self._rank)
        self._stale: dict[Operation, None] = {}
        self._functions: set[Operation] = set()
        self.variables: list[Operation] = []
        """The global buffers that are no constants."""
        self._unsorted_constants: list[memref.GlobalOp] = []
        self._constants: dict[tuple[object, ...], memref.GlobalOp] = {}
        self.newest_global: dict[Operation, Operation] = {}
        """For a module, the global that was added to it last."""
        self._enter_module(self.root)

    def _enter_module(self, root: Operation) -> None:
        pending = [root]
        while pending:
            self._rank[op := pending.pop()] = len(self._rank)
            if type(op) in SCOPES:
                self._stale[op] = None
            if type(op) is func.FuncOp:
                self._functions.add(op)
            elif type(op) in MODULES:
                pending += reversed(ops_of(op.regions[0].block))
            elif type(op) is memref.GlobalOp and op.constant is None:
                self.variables.append(op)
            elif type(op) is memref.GlobalOp:
                self._unsorted_constants.append(op)

    # Symbols

    def lookup(self, user: Operation, symbol: SymbolRefAttr) -> Operation | None:
        """The op that `symbol` names when `user` says it."""
        found = table_of(user)
        for name in (symbol.root_reference, *symbol.nested_references.data):
            table = found
            if type(table) not in MODULES:
                # What lies within another kind of op belongs to that op.
                return None if found is table_of(user) else found
            found = self._added.get((table, name.data)) or self._tables.lookup_symbol_in(
                table, name
            )
            if found is None or found.parent is None:
                return None
        return found

    def unused_name(self, table: Operation, stem: str, first_suffix: int = 0) -> str:
        """`stem`, or else `stem` with a number. It gives no name twice."""
        if table not in self._names:
            names = map(symbol_name, ops_of(table.regions[0].block))
            self._names[table] = {name for name in names if name is not None}
        name, suffixes = stem, self._suffixes.setdefault((table, stem), count(first_suffix))
        while name in self._names[table]:
            name = f"{stem}_{next(suffixes)}"
        self._names[table].add(name)
        return name

    def constant(
        self, table: Operation, value: Attribute, type_: Attribute, alignment: Attribute | None
    ) -> memref.GlobalOp | None:
        """The first constant global of a module that is exactly this."""
        for op in self._unsorted_constants:
            key = (op.parent_op(), op.properties.get("initial_value"), op.type, op.alignment)
            if key not in self._constants or self._constants[key].parent is None:
                self._constants[key] = op
        self._unsorted_constants.clear()
        found = self._constants.get((table, value, type_, alignment))
        return found if found is not None and found.parent is not None else None

    def uses_in(self, op: Operation) -> list[SymbolUse]:
        """The symbol uses within a scope or any other op, in text order."""
        if op in self._stale:
            self._read(op)
        return self._uses[op] if op in self._uses else self._scan(op)[0]

    def is_named(self, symbol: Operation) -> bool:
        self._catch_up()
        return bool(self._naming.get(symbol))

    def scopes_naming(self, symbol: Operation) -> list[Operation]:
        self._catch_up()
        return list(self._naming.get(symbol, ()))

    def _scan(self, scope: Operation) -> tuple[list[SymbolUse], bool]:
        """Also tells whether it makes or calls a function pointer."""
        uses: list[SymbolUse] = []
        has_pointers, pending = False, [scope]
        while pending:
            op = pending.pop()
            if op.regions:
                if op is not scope and op in self._rank and type(op) in SCOPES:
                    continue
                for region in reversed(op.regions):
                    for block in reversed(region.blocks):
                        pending += reversed(ops_of(block))
            has_pointers |= type(op) in (func.CallIndirectOp, func.ConstantOp)
            for _, symbol in symbols_named_by(op):
                if (target := self.lookup(scope, symbol)) is not None:
                    model = model_of(op)
                    is_call = isinstance(model, CallModel) and model.callee(op) is symbol
                    uses.append(SymbolUse(op, target, is_call))
        return uses, has_pointers

    # Units

    def unit_ended_by(self, op: Operation) -> Unit | None:
        """The unit that a forward walk completes with `op`, an op right in a module."""
        if (scope := member_of(op)) is None:
            return None
        self._catch_up()
        unit = self._units.of(scope)
        return unit if unit.last is op else None

    def has_other_functions(self, unit: Sequence[Operation]) -> bool:
        return len(self._functions) > sum(op in self._functions for op in unit)

    def _catch_up(self) -> None:
        for scope in list(self._stale):
            self._read(scope)

    def _read(self, scope: Operation) -> None:
        del self._stale[scope]
        is_there = self.root.is_ancestor(scope)
        uses, has_pointers = self._scan(scope) if is_there else ([], False)
        self._uses[scope] = uses
        for target in self._named.get(scope, ()):
            del self._naming[target][scope]
        named = self._named[scope] = dict.fromkeys(use.target for use in uses)
        for target in named:
            self._naming.setdefault(target, {})[scope] = None
        ties: list[Operation | None] = [m for m in map(member_of, named) if m is not None]
        if has_pointers:
            ties.append(None)
        self._units.set_ties(scope, ties)

    # Changes

    def note_change(self, op: Operation) -> Operation:
        """Call it after `op` is inserted or modified. Returns the scope that has changed."""
        table = op.parent_op()
        if table is not None and type(table) in MODULES and table in self._rank:
            if op not in self._rank:
                self._enter_module(op)
                if type(op) is memref.GlobalOp:
                    self.newest_global[table] = op
            if (name := symbol_name(op)) is not None:
                self._note_symbol(table, name, op)
            if member_of(op) is table:
                self._units.forget(table)
            if type(op) is memref.GlobalOp and not any(symbols_named_by(op)):
                return op
        return self._mark_stale(op)

    def _note_symbol(self, table: Operation, name: str, op: Operation) -> None:
        if (old := self.lookup(table, SymbolRefAttr(name))) is op:
            return
        self._added[table, name] = op
        self._names.get(table, set()).add(name)
        if old is not None:
            self._stale.update(self._naming.get(old, {}))

    def note_removal(self, op: Operation) -> Operation:
        """Call it before `op` is erased. Returns the scope that changes."""
        if op in self._rank:
            self._stale.update(self._naming.get(op, {}))
            if (member := member_of(op)) is not None:
                self._units.forget(member)
            if type(op) is memref.GlobalOp:
                return op
            self._stale.update(dict.fromkeys(scopes_in(op) if type(op) in SCOPES else ()))
        return self._mark_stale(op)

    def _mark_stale(self, op: Operation) -> Operation:
        scope = scope_of(op)
        # A function within another kind of op counts as a part of the scope around that.
        while scope not in self._rank and (parent := scope.parent_op()) is not None:
            scope = scope_of(parent)
        if scope in self._rank:
            self._stale[scope] = None
        return scope
