"""Which buffers of a function are results on every path, and so never temporaries.

Invariant: a buffer that may lose out to another, or be freed, is never among them.
"""

from collections import Counter

from xdsl.ir import Operation, SSAValue

from xdsl_bufferization.analysis.aliases import Aliases
from xdsl_bufferization.analysis.escape import FREES
from xdsl_bufferization.analysis.flow import FlowEdge, FlowGraph
from xdsl_bufferization.analysis.frees import MARK
from xdsl_bufferization.interfaces.types import is_buffer
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of


def surely_returned(aliases: Aliases) -> set[SSAValue]:
    """The roots that the function returns, or returns a view of, whenever it has defined them."""
    flow, loop_of = aliases.flow, aliases.order.loop_of
    only_source = _only_sources(flow)

    def source_of(value: SSAValue) -> SSAValue:
        root = flow.root(value)
        return only_source.get(root) or root

    returns_of: dict[SSAValue, dict[Operation, None]] = {}
    for op in aliases.returns:
        for value in filter(is_buffer, operands_of(op)):
            returns_of.setdefault(source_of(value), {})[op] = None
    pending = [
        root
        for root, returns in returns_of.items()
        if len(returns) == len(aliases.returns) or block_of(root).last_op in returns
    ]
    ways_on, found = Counter(jump.op for jump in flow.jumps), set[SSAValue]()
    for root in pending:
        # Of those that a loop makes, only the last can be returned.
        if root in found or loop_of.get(block_of(root)) is not None:
            continue
        found.add(root)
        for edge in flow.arriving.get(root, ()):
            source = source_of(edge.value)
            if ways_on[edge.op] == 1 and _ends_block_of(edge, source):
                pending.append(source)
    return found - aliases.reaching(lambda use: bool(use.escapes & FREES))


def _ends_block_of(edge: FlowEdge, source: SSAValue) -> bool:
    """Deallocation passes a result through a branch of its own, to copy it where it is not new."""
    owner, block = edge.op.parent_op(), block_of(source)
    is_deallocation = owner is not None and owner.parent is block and MARK in owner.attributes
    return edge.op is block.last_op or is_deallocation


def _only_sources(flow: FlowGraph) -> dict[SSAValue, SSAValue | None]:
    """For each receiver, the root that it always is, as in a loop that works in place."""
    found: dict[SSAValue, SSAValue | None] = {}
    pending = [root for root in flow.leaving if root not in flow.arriving]
    for root in pending:
        source = found.get(root, root)
        for edge in flow.leaving.get(root, ()):
            receiver = edge.receiver
            if receiver not in found or found[receiver] not in (source, None):
                found[receiver] = None if receiver in found else source
                pending.append(receiver)
    return found
