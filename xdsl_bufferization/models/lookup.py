"""Finds the model of an op: a user's if there is one, and else the stock one."""

from collections.abc import Iterable

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.interfaces.data import (
    AllocationModel,
    DestinationModel,
    Model,
    NewTensorModel,
)
from xdsl_bufferization.interfaces.registry import RESOLVED, STOCK_MODELS, USER_MODELS, ModelChooser
from xdsl_bufferization.ir.errors import op_name
from xdsl_bufferization.models import stock  # noqa: F401  # pyright: ignore[reportUnusedImport]


def model_of(op: Operation) -> Model | None:
    """The model of `op`. An op without one may do anything."""
    try:
        model, choose = RESOLVED[type(op)]
    except KeyError:
        model, choose = _resolve(op)
    return model if choose is None else choose(op)


def allocation_model(buffer: SSAValue) -> AllocationModel | None:
    """The model of the op that makes `buffer`, if that op is an allocation."""
    model = model_of(buffer.op) if isinstance(buffer, OpResult) else None
    return model if isinstance(model, AllocationModel) else None


def is_stack_allocation(op: Operation) -> bool:
    model = model_of(op)
    return isinstance(model, AllocationModel) and model.on_stack(op)


def _resolve(op: Operation) -> tuple[Model | None, ModelChooser | None]:
    # xDSL makes a class for each name of an unregistered op.
    keys: Iterable[type[Operation] | str] = (type(op), op_name(op), *type(op).__mro__)
    tables = (USER_MODELS, STOCK_MODELS)
    found = next((table[key] for table in tables for key in keys if key in table), None)
    entry = (found, None) if found is None or isinstance(found, Model) else (None, found)
    RESOLVED[type(op)] = entry
    return entry


def is_placeholder(tensor: SSAValue) -> bool:
    """Whether any tensor of its shape may stand in for it, as for `tensor.empty`."""
    if not isinstance(tensor, OpResult):
        return False
    model = model_of(tensor.op)
    return isinstance(model, NewTensorModel) and model.is_placeholder(tensor.op)


def fill_value(op: Operation) -> SSAValue | None:
    """The scalar of an op that only fills its destination."""
    model = model_of(op)
    return model.fill_value(op) if isinstance(model, DestinationModel) else None
