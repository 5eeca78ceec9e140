"""Reads the options of a pass or target as `mlir-opt` does."""

from dataclasses import MISSING, fields
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, ParameterListType, ParameterType

from xdsl_bufferization.compat.errors import BufferizationError

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_EXPECTED = {bool: "true, false, 1, 0", int: "an integer", float: "a number", str: "a string"}


def read_options(owner: type[ArgSpecConvertible], spec: ArgSpec) -> dict[str, Any]:
    """The arguments for the dataclass `owner` that `spec` gives.

    A field is a `bool`, `int`, `float`, `str` or `Literal` of strings, a tuple of one of these, or
    optional. One with `metadata={"python_only": True}` is no option.
    """
    options = {
        field.name.replace("_", "-"): field
        for field in fields(owner)
        if field.init and not field.metadata.get("python_only")
    }
    types = get_type_hints(owner)
    arguments: dict[str, Any] = {}
    for written, values in spec.parameters.items():
        field = options.get(written.replace("_", "-"))
        if field is None:
            known = f"its options are: {', '.join(options)}" if options else "it takes none"
            raise BufferizationError(f"error: {owner.name} has no option '{written}'; {known}")
        try:
            arguments[field.name] = _convert(values, types[field.name])
        except ValueError as expected:
            given = ",".join(map(_text, values))
            raise BufferizationError(
                f"error: option '{written}' of {owner.name} cannot be '{given}'; "
                f"it takes: {expected}"
            ) from None
    for name, field in options.items():
        required = field.default is MISSING and field.default_factory is MISSING
        if required and field.name not in arguments:
            raise BufferizationError(f"error: {owner.name} needs the option '{name}'")
    return arguments


def _convert(values: ParameterListType, hint: Any) -> Any:
    """Raises a `ValueError` that says what `hint` takes, where `values` do not fit."""
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (choice for choice in get_args(hint) if choice is not NoneType)
    if get_origin(hint) is tuple:
        return tuple(_convert((value,), get_args(hint)[0]) for value in values)
    text = ",".join(map(_text, values))
    if get_origin(hint) is Literal:
        if text not in get_args(hint):
            raise ValueError(", ".join(get_args(hint)))
        return text
    if hint is bool and not values:
        return True
    try:
        (_,) = values
        return _BOOLEANS[text.lower()] if hint is bool else hint(text)
    except (KeyError, ValueError):
        raise ValueError(_EXPECTED[hint]) from None


def _text(value: ParameterType) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
