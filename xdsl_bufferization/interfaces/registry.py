"""Which op has which model."""

from collections.abc import Callable, Iterable
from importlib import import_module

from xdsl.ir import Operation, OpResult, SSAValue

from xdsl_bufferization.compat.errors import op_name
from xdsl_bufferization.interfaces.data import AllocationModel, Model

ModelChooser = Callable[[Operation], Model | None]
"""Picks the model for one op, where the ops of a class differ in kind."""

_stock: dict[type[Operation] | str, Model | ModelChooser] = {}
_users: dict[type[Operation] | str, Model | ModelChooser] = {}
_resolved: dict[type[Operation], tuple[Model | None, ModelChooser | None]] = {}


def register_model(op: type[Operation] | str, model: Model) -> None:
    """Gives a model to an op class and its subclasses, or to the ops of a name.

    It replaces any earlier model of that op, the package's own too.
    """
    if isinstance(model, type):
        raise TypeError(f"register_model takes an instance: write {model.__name__}()")
    _users[op] = model
    _resolved.clear()


def register_stock(model: Model | ModelChooser, *ops: type[Operation] | str) -> None:
    _stock.update(dict.fromkeys(ops, model))
    _resolved.clear()


def model_of(op: Operation) -> Model | None:
    """The model of `op`. An op without one may do anything."""
    try:
        model, choose = _resolved[type(op)]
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
    import_module("xdsl_bufferization.models.stock")
    # xDSL makes a class for each name of an unregistered op.
    keys: Iterable[type[Operation] | str] = (type(op), op_name(op), *type(op).__mro__)
    found = next((table[key] for table in (_users, _stock) for key in keys if key in table), None)
    entry = (found, None) if found is None or isinstance(found, Model) else (None, found)
    _resolved[type(op)] = entry
    return entry
