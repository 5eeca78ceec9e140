"""The global tensors of ml_program. A global of any other type stays as it is."""

from typing import cast

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, Operation

from xdsl_bufferization.dialects import ml_program
from xdsl_bufferization.interfaces.boundary import (
    GlobalLoadModel,
    GlobalStoreModel,
    GlobalTensorModel,
)
from xdsl_bufferization.interfaces.registry import register_stock
from xdsl_bufferization.interfaces.types import TENSOR_TYPES, is_tensor


class ProgramGlobalModel(GlobalTensorModel):
    def tensor_type(self, op: Operation) -> Attribute:
        return cast(ml_program.GlobalOp, op).type

    def is_mutable(self, op: Operation) -> bool:
        return cast(ml_program.GlobalOp, op).is_mutable is not None

    def initial_value(self, op: Operation) -> Attribute | None:
        value = cast(ml_program.GlobalOp, op).value
        if value is None:
            return UnitAttr()
        return None if isinstance(value, ml_program.ExternAttr) else value


_GLOBAL, _LOAD, _STORE = ProgramGlobalModel(), GlobalLoadModel(), GlobalStoreModel()

register_stock(
    lambda op: _GLOBAL if type(_GLOBAL.tensor_type(op)) in TENSOR_TYPES else None,
    ml_program.GlobalOp,
)
register_stock(
    lambda op: _LOAD if is_tensor(op.results[0]) else None,
    ml_program.GlobalLoadOp,
    ml_program.GlobalLoadConstantOp,
)
register_stock(lambda op: _STORE if is_tensor(op.operands[0]) else None, ml_program.GlobalStoreOp)
