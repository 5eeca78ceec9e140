"""Flags that change: a root stops being an owner where the program gives up its allocation.

    %own = memref.alloc()               // drop flag := true
    scf.if %c {
      memref.store %own, %cache[]       // drop flag := false
    }
    use(%own)                           // then free it, if the drop flag still holds

As in Rust, a *drop flag* is a variable on the stack.
"""

from typing import cast

from xdsl.dialects.builtin import MemRefType, i1
from xdsl.ir import Block, Operation, Region, SSAValue

from xdsl_bufferization.dialects import memref
from xdsl_bufferization.interfaces import Flag
from xdsl_bufferization.interfaces.control import ControlModel, LoopModel
from xdsl_bufferization.interfaces.tasks import TaskModel
from xdsl_bufferization.ir.tree import is_isolated
from xdsl_bufferization.models.lookup import model_of
from xdsl_bufferization.rewriting.free_builder import FreeBuilder
from xdsl_bufferization.stages.ownership.editor import FreeEditor


def allocate_drop_flag(editor: FreeEditor, block: Block) -> SSAValue:
    """For a root of `block`. It stands outside sequential loops, so the stack does not grow."""
    while _runs_in_turn(owner := cast(Operation, block.parent_op())):
        block = cast(Block, owner.parent)
    entry = cast(Block, cast(Region, block.parent).first_block)
    alloca = memref.AllocaOp.build(operands=[(), ()], result_types=[MemRefType(i1, ())])
    return editor.at_start(entry).insert(alloca).results[0]


def load_drop_flag(builder: FreeBuilder, variable: SSAValue) -> SSAValue:
    return builder.insert(memref.LoadOp.create(operands=[variable], result_types=[i1])).results[0]


def store_drop_flag(
    builder: FreeBuilder, variable: SSAValue, flag: Flag, when: Flag = True
) -> None:
    if when is True:
        builder.insert(memref.StoreOp.create(operands=[builder.value(flag), variable]))
    elif when is not False:
        value = builder.value(flag)
        _, arm, _ = builder.branch(when)
        store_drop_flag(arm, variable, value)
        arm.end_arm()


def _runs_in_turn(op: Operation) -> bool:
    """Whether its regions can share a variable from outside."""
    model = model_of(op)
    if not isinstance(model, ControlModel) or isinstance(model, TaskModel):
        return False
    is_parallel = isinstance(model, LoopModel) and model.is_parallel(op)
    return not is_parallel and not is_isolated(op)
