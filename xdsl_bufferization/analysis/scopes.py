"""Scopes: the functions, and the modules with the ops that stand right in them."""

from collections.abc import Iterator
from itertools import chain

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.gpu import ModuleOp as GpuModuleOp
from xdsl.ir import Operation

from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces.data import AllocationModel
from xdsl_bufferization.ir.raw import ops_of
from xdsl_bufferization.models.lookup import model_of

MODULES = frozenset[type]((ModuleOp, GpuModuleOp))
"""Ops that hold functions and globals, and are their symbol table."""
SCOPES = MODULES | {func.FuncOp}
"""Ops whose bodies are analyzed on their own."""


def scope_of(op: Operation) -> Operation:
    """The nearest function or module that is or holds `op`, or else the outermost op."""
    while type(op) not in SCOPES and (parent := op.parent_op()) is not None:
        op = parent
    return op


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


def ops_by_block(scope: Operation) -> Iterator[list[Operation]]:
    """The ops of each block, outer blocks first, without those of the functions within."""
    parents = [scope]
    for parent in parents:
        for region in parent.regions:
            for block in region.blocks:
                ops = ops_of(block)
                parents += [op for op in ops if op.regions and type(op) not in SCOPES]
                yield ops


def nested_ops(scope: Operation) -> Iterator[Operation]:
    return chain.from_iterable(ops_by_block(scope))


def allocates_past_entry(scope: Operation) -> bool:
    """Whether any allocation stands outside the first block, and so could move up."""
    entry = scope.regions[0].first_block
    return any(
        op.parent is not entry and op.results and isinstance(model_of(op), AllocationModel)
        for op in nested_ops(scope)
    )
