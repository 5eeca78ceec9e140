"""Finds arguments that a ring may use, since the state is copied over them afterwards anyway.

func.func @step(%weights: memref<8xf32>) {         // as for a donated argument
  %new = scf.for ... iter_args(%state = %weights)  // the loop may write %weights
  memref.copy %new, %weights
"""

from xdsl.ir import BlockArgument, Operation, SSAValue

from xdsl_bufferization.analysis.calling_convention import is_distinct
from xdsl_bufferization.dialects import func
from xdsl_bufferization.interfaces import Access, CopyModel
from xdsl_bufferization.ir.raw import operands_of
from xdsl_bufferization.ir.tree import block_of
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.stages.coalescing.webs import StateFlows


def is_idle_until_overwritten(flows: StateFlows, root: SSAValue, op: Operation) -> bool:
    """Whether `root` is an argument that nothing needs from the end of `op` to a copy over it."""
    function, group = flows.aliases.scope, flows.aliases.group(root)
    if not isinstance(root, BlockArgument) or root.block is not function.regions[0].first_block:
        return False
    if group.arguments != [root.index] or not is_distinct(function, root.index):
        return False
    end = flows.order.end(op)
    later = [
        use
        for use in group.uses
        if use.position > end and (use.access is not Access.NONE or type(use.op) is func.ReturnOp)
    ]
    copy = next((use for use in later if flows.aliases.root(use.value) is root), None)
    if copy is None or copy.value is not root or copy.index != 1:
        return False
    is_sure = block_of(copy.op).find_ancestor_op_in_block(op) is not None
    if not is_sure or not isinstance(model_of(copy.op), CopyModel):
        return False
    # A state that is needed after the copy may lie in the argument.
    if any(u.position > copy.position and flows.aliases.root(u.value) is not root for u in later):
        return False
    # The copy's source must be all of the argument or none of it.
    handed_on = (edge.value for one in group.roots for edge in flows.arriving.get(one, ()))
    source = operands_of(copy.op)[0]
    return all(flows.places.of(value).is_whole for value in (source, *handed_on))
