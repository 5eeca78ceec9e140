"""xDSL's cf dialect, with the weights of a conditional branch."""

from xdsl.dialects import cf as stock
from xdsl.dialects.builtin import I32, DenseArrayBase
from xdsl.dialects.cf import AssertOp, BranchOp, Cf, ConditionalBranchOp, SwitchOp
from xdsl.irdl import opt_prop_def

from xdsl_bufferization.compat.patching import amend

__all__ = ["AssertOp", "BranchOp", "Cf", "ConditionalBranchOp", "SwitchOp"]


@amend
class _ConditionalBranch(stock.ConditionalBranchOp):
    branch_weights = opt_prop_def(DenseArrayBase[I32])

    assembly_format = "$cond (`weights` `(` $branch_weights^ `)`)? `,` " + "".join(
        f"${side}_block (`(` ${side}_arguments^ `:` type(${side}_arguments) `)`)? {after}"
        for side, after in (("then", "`,` "), ("else", "attr-dict"))
    )
