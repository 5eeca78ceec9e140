"""Who calls whom."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_bufferization.analysis.control_flow import components
from xdsl_bufferization.analysis.order import SCOPES
from xdsl_bufferization.compat.raw_ir import ops_of
from xdsl_bufferization.dialects import func

_MAY_NAME_SYMBOLS = frozenset[type]((SymbolRefAttr, ArrayAttr, DictionaryAttr))
_LISTS_OF_OTHER_THINGS = frozenset(("indexing_maps", "iterator_types", "reassociation"))


def is_public(function: Operation) -> bool:
    visibility = function.properties.get("sym_visibility")
    return not isinstance(visibility, StringAttr) or visibility.data != "private"


def has_body(function: Operation) -> bool:
    return function.regions[0].first_block is not None


def scopes_in(root: Operation) -> list[Operation]:
    """`root` and the modules and functions nested directly in modules below it, in text order."""
    found: list[Operation] = []
    pending = [root]
    while pending:
        found.append(scope := pending.pop())
        if type(scope) is not func.FuncOp:
            ops = [op for region in scope.regions for b in region.blocks for op in ops_of(b)]
            pending += [op for op in reversed(ops) if type(op) in SCOPES]
    return found


class CallGraph:
    """The calls between the functions under `root`, those of nested modules too."""

    def __init__(self, root: Operation) -> None:
        self.scopes = scopes_in(root)
        """Each module and function. Ops right in a module count as that module's body."""
        self.functions = [op for op in self.scopes if isinstance(op, func.FuncOp)]
        self.callee: dict[Operation, func.FuncOp] = {}
        """The target of each direct call."""
        self.calls_in: dict[Operation, list[Operation]] = {op: [] for op in self.scopes}
        self.calls_to: dict[Operation, list[Operation]] = {op: [] for op in self.scopes}
        self.caller: dict[Operation, Operation] = {}
        """The scope around each direct call."""
        self.address_taken: set[Operation] = set()
        """Functions that something other than a direct call names."""
        self._symbols = {
            (op.parent_op(), name.data): op
            for op in self.scopes
            if isinstance(name := op.properties.get("sym_name"), StringAttr)
        }
        for scope in self.scopes:
            self._scan(scope)
        self.components = components(
            self.scopes, lambda scope: [self.callee[call] for call in self.calls_in[scope]]
        )
        """Groups of mutually recursive scopes, callees before their callers."""
        self.recursive = {op for group in self.components if len(group) > 1 for op in group}
        self.recursive.update(op for call, op in self.caller.items() if self.callee[call] is op)

    def is_called(self, function: Operation) -> bool:
        """Whether the module calls it, or may do so through its address."""
        return bool(self.calls_to.get(function)) or function in self.address_taken

    def is_internal(self, function: Operation) -> bool:
        """Whether its body and all its callers are known, so that its signature may change."""
        is_private = type(function) is func.FuncOp and not is_public(function)
        return is_private and has_body(function) and function not in self.address_taken

    def _scan(self, scope: Operation) -> None:
        table = scope if isinstance(scope, ModuleOp) else scope.parent_op()
        pending = [scope]
        while pending:
            op = pending.pop()
            if op is not scope and op in self.calls_in:
                continue
            for region in reversed(op.regions):
                for block in reversed(region.blocks):
                    pending += reversed(ops_of(block))
            for name, symbol in symbols_named_by(op):
                if not isinstance(target := self._lookup(table, symbol), func.FuncOp):
                    continue
                if name == "callee" and isinstance(op, func.CallOp):
                    self.callee[op], self.caller[op] = target, scope
                    self.calls_in[scope].append(op)
                    self.calls_to[target].append(op)
                else:
                    self.address_taken.add(target)

    def _lookup(self, table: Operation | None, symbol: SymbolRefAttr) -> Operation | None:
        for name in (symbol.root_reference, *symbol.nested_references.data):
            if (table := self._symbols.get((table, name.data))) is None:
                break
        return table


def nested_ops(scope: Operation) -> Iterator[Operation]:
    """The ops of a function or module, in any order, without those of the functions in it."""
    pending = [scope]
    while pending:
        for region in pending.pop().regions:
            for block in region.blocks:
                for op in ops_of(block):
                    yield op
                    if op.regions and type(op) not in SCOPES:
                        pending.append(op)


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
