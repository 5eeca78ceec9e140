"""Reads the options of a pass or target as `mlir-opt` does."""

from collections.abc import Sequence
from dataclasses import MISSING, fields
from functools import cache
from numbers import Integral
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from xdsl.utils.arg_spec import ArgSpec, ArgSpecConvertible, ParameterListType, ParameterType

from xdsl_bufferization.interfaces.allocator import Allocator, check_allocator
from xdsl_bufferization.ir.errors import BufferizationError

Count = Annotated[int, "an integer from 0 up"]
"""The type of an option that cannot be negative."""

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
    types = _field_types(owner)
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
            raise BufferizationError.of_option(written, owner.name, given, expected) from None
    for name, field in options.items():
        required = field.default is MISSING and field.default_factory is MISSING
        if required and field.name not in arguments:
            raise BufferizationError(f"error: {owner.name} needs the option '{name}'")
    return arguments


def check_options(owner: Any) -> None:
    """Refuses a value from Python that `read_options` would refuse. `owner` is a dataclass."""
    types = _field_types(owner.__class__)
    for field in fields(owner):
        value, hint = getattr(owner, field.name), types[field.name]
        if (expected := _expected_instead_of(value, hint)) is not None:
            option = field.name.replace("_", "-")
            name = getattr(owner, "name", type(owner).__name__)
            raise BufferizationError.of_option(option, name, value, expected)
        if isinstance(value, Allocator):
            # A subclass may set these without the constructor that checks them.
            check_allocator(value.alignment, value.memory_space)


@cache
def _field_types(owner: type) -> dict[str, Any]:
    return get_type_hints(owner, include_extras=True)


def _expected_instead_of(value: object, hint: Any) -> str | None:
    """What `hint` takes, or `None` if `value` is such."""
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (choice for choice in get_args(hint) if choice is not NoneType)
        return None if value is None else _expected_instead_of(value, hint)
    if get_origin(hint) is Literal:
        return None if value in get_args(hint) else ", ".join(get_args(hint))
    if get_origin(hint) is tuple:
        if not isinstance(value, tuple | list):
            return "a tuple"
        wrong = (_expected_instead_of(v, get_args(hint)[0]) for v in cast(Sequence[object], value))
        return next((expected for expected in wrong if expected is not None), None)
    if hint == Count:
        is_count = _expected_instead_of(value, int) is None and cast(int, value) >= 0
        return None if is_count else get_args(Count)[1]
    if hint is bool:
        return None if value in (True, False) else _EXPECTED[bool]
    is_number = not isinstance(value, bool) and isinstance(value, Integral)
    fits = is_number if hint is int else isinstance(value, hint) or (hint is float and is_number)
    return None if fits else _EXPECTED.get(hint, f"an instance of {hint.__name__}")


def _convert(values: ParameterListType, hint: Any) -> Any:
    """Raises a `ValueError` that says what `hint` takes, where `values` do not fit."""
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (choice for choice in get_args(hint) if choice is not NoneType)
    if get_origin(hint) is tuple:
        return tuple(_convert((value,), get_args(hint)[0]) for value in values)
    if hint == Count:
        hint = int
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
