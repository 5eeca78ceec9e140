"""Removes what bufferization leaves behind and xDSL's `canonicalize` does not.

One sweep forwards folds, and one backwards erases. Neither enters the regions of an op without a
`RegionModel`, and nothing moves, but for the body of an `scf.if` on a constant.
"""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from xdsl_bufferization.analysis.call_graph import is_public, scopes_in, symbols_named_by
from xdsl_bufferization.compat.raw_ir import ops_of
from xdsl_bufferization.dialects import memref
from xdsl_bufferization.transforms.clean_up.dead_code import DeadCode
from xdsl_bufferization.transforms.clean_up.folding import Folder


def clean_up(root: Operation) -> None:
    """Cleans a module or a function."""
    scopes = scopes_in(root)
    fetched: set[tuple[Operation | None, str]] = set()
    for scope in scopes:
        Folder().fold_region(scope.regions[0])
        dead_code = DeadCode()
        dead_code.sweep(scope.regions[0])
        table = scope if isinstance(scope, ModuleOp) else scope.parent_op()
        fetched.update((table, name) for name in dead_code.globals_fetched())
    constants = [
        op
        for scope in scopes
        if isinstance(scope, ModuleOp)
        for op in ops_of(scope.body.block)
        if type(op) is memref.GlobalOp and op.constant is not None and not is_public(op)
        if (scope, op.sym_name.data) not in fetched
    ]
    if constants:
        _erase_unnamed(constants, root)


def _erase_unnamed(constants: list[memref.GlobalOp], root: Operation) -> None:
    """Any attribute of any op may name a global, so this takes a walk of its own."""
    while (parent := root.parent_op()) is not None:
        root = parent
    named = {
        part.data
        for op in root.walk()
        for _, symbol in symbols_named_by(op)
        for part in (symbol.root_reference, *symbol.nested_references)
    }
    for op in constants:
        if op.sym_name.data not in named:
            op.detach()
            op.erase()
