"""The models that users give to ops. `models.lookup` finds them, and the stock ones."""

from collections.abc import Callable

from xdsl.ir import Operation

from xdsl_bufferization.interfaces.data import Model

ModelChooser = Callable[[Operation], Model | None]
"""Picks the model for one op, where the ops of a class differ in kind."""

STOCK_MODELS: dict[type[Operation] | str, Model | ModelChooser] = {}
USER_MODELS: dict[type[Operation] | str, Model | ModelChooser] = {}
RESOLVED: dict[type[Operation], tuple[Model | None, ModelChooser | None]] = {}
"""What a lookup in both tables gave for an op class. Each registration empties it."""


def register_model(op: type[Operation] | str, model: Model) -> None:
    """Gives a model to an op class and its subclasses, or to the ops of a name.

    It replaces any earlier model of that op, the package's own too.
    """
    if isinstance(model, type):
        raise TypeError(f"register_model takes an instance: write {model.__name__}()")
    USER_MODELS[op] = model
    RESOLVED.clear()


def register_stock(model: Model | ModelChooser, *ops: type[Operation] | str) -> None:
    STOCK_MODELS.update(dict.fromkeys(ops, model))
    RESOLVED.clear()
