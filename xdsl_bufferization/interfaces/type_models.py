"""Models of types: your own kinds of tensor, and the futures in which a task gives tensors."""

from collections.abc import Iterable

from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute

from xdsl_bufferization.interfaces.types import STORAGE_OF, TENSOR_TYPES


class TensorTypeModel:
    """A type whose values never change, as tensors do not, and which one buffer can hold."""

    def storage(self, type_: Attribute) -> Attribute:
        """The builtin tensor type with the shape and the elements of that buffer."""
        raise NotImplementedError


class FutureTypeModel:
    """A type such as `!async.value<T>`, which stands for a value that a task will give.

    The terminator of a task fills its futures. An op with an `AwaitModel` gives their contents as
    its results, and a task that is given futures gets their contents as its block arguments.
    """

    def content(self, type_: Attribute) -> Attribute:
        raise NotImplementedError

    def with_content(self, type_: Attribute, content: Attribute) -> Attribute:
        raise NotImplementedError


FUTURE_TYPES: dict[type, FutureTypeModel] = {}
_BY_NAME: dict[str, TensorTypeModel | FutureTypeModel] = {}


def register_type_model(
    type_: type[Attribute] | str, model: TensorTypeModel | FutureTypeModel
) -> None:
    """Gives a model to a type class, or to the types of a name such as `"my.packed"`."""
    if isinstance(model, type):
        raise TypeError(f"register_type_model takes an instance: write {model.__name__}()")
    if isinstance(type_, str):
        _BY_NAME[type_] = model
    elif isinstance(model, FutureTypeModel):
        FUTURE_TYPES[type_] = model
    else:
        TENSOR_TYPES.add(type_)
        STORAGE_OF[type_] = model.storage


def attribute_name(attribute: Attribute) -> str:
    """The name that a type or an attribute has in the text, also where it is unregistered."""
    return attribute.attr_name.data if isinstance(attribute, UnregisteredAttr) else attribute.name


def resolve_type_names(types: Iterable[Attribute]) -> None:
    """Gives the models that were registered by name to the classes of `types`."""
    if not _BY_NAME:
        return
    # xDSL makes a class for each name of an unregistered type.
    for kind, example in {type(one): one for one in types}.items():
        if (model := _BY_NAME.get(attribute_name(example))) is not None:
            register_type_model(kind, model)
