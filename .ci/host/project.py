"""A project on an older xDSL. Its dialect `accfg` is not the one that xDSL has by that name."""

import sys
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import builtin, func, memref, tensor
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_result_def,
    prop_def,
)
from xdsl.parser import Parser
from xdsl.transforms.mlir_opt import MLIROptPass


@irdl_attr_definition
class StateType(ParametrizedAttribute, TypeAttribute):
    name = "accfg.state"

    lanes: builtin.IntegerAttr


@irdl_attr_definition
class EffectsAttr(ParametrizedAttribute):
    name = "accfg.effects"

    kinds: builtin.ArrayAttr


@irdl_op_definition
class LaunchOp(IRDLOperation):
    name = "accfg.launch"

    state = operand_def(StateType)
    data = operand_def()
    result = opt_result_def()
    effects = prop_def(EffectsAttr)


PROGRAM = """
func.func @main(%state: !accfg.state<4 : i8>) -> tensor<8xf32> {
  %empty = tensor.empty() : tensor<8xf32>
  %full = "accfg.launch"(%state, %empty) <{effects = #accfg.effects<["dma", 2 : i8]>}>
      : (!accfg.state<4 : i8>, tensor<8xf32>) -> tensor<8xf32>
  func.return %full : tensor<8xf32>
}
"""

ctx = Context()
for dialect in (builtin.Builtin, func.Func, memref.MemRef, tensor.Tensor):
    ctx.load_dialect(dialect)
ctx.load_dialect(Dialect("accfg", [LaunchOp], [StateType, EffectsAttr]))

module = Parser(ctx, PROGRAM).parse_module()
(before,) = [op for op in module.walk() if isinstance(op, LaunchOp)]
effects, state_type = before.effects, before.state.type

arguments = (
    f"--models={Path(__file__).with_name('models.py')}",
    "--one-shot-bufferize=bufferize-function-boundaries",
    "-canonicalize",
    "--mlir-print-op-generic",
)
MLIROptPass(executable=sys.argv[1], arguments=arguments).apply(ctx, module)
module.verify()

(after,) = [op for op in module.walk() if isinstance(op, LaunchOp)]
assert (after.effects, after.state.type) == (effects, state_type), module
assert isinstance(after.data.owner, memref.AllocOp), module
assert after.result is None, module
