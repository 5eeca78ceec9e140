"""The `bufferization.*` attributes of a function's arguments."""

from xdsl.dialects.builtin import (
    AffineMapAttr,
    IntegerAttr,
    MemRefLayoutAttr,
    StridedLayoutAttr,
    StringAttr,
    UnregisteredAttr,
    i1,
)
from xdsl.ir import Attribute
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from xdsl_bufferization.dialects import func
from xdsl_bufferization.dialects._checks import shape_of
from xdsl_bufferization.dialects.validation._table import rule

_ACCESSES = tuple(map(StringAttr, ("none", "read", "write", "read-write")))


@rule(func.FuncOp)
def _argument_attributes(op: func.FuncOp) -> None:
    pairs = zip(op.arg_attrs or (), op.function_type.inputs, strict=False)
    for number, (attributes, type_) in enumerate(pairs):
        for name, value in attributes.data.items():
            if name.startswith("bufferization.") and (problem := _problem(name, value, type_)):
                raise VerifyException(f"{name!r} of argument {number} {problem}")


def _problem(name: str, value: Attribute, type_: Attribute) -> str | None:
    match name.removeprefix("bufferization."):
        case "writable":
            is_boolean = isa(value, IntegerAttr) and value.type == i1
            return None if is_boolean else "must be true or false"
        case "access":
            return (
                None if value in _ACCESSES else f"must be one of {', '.join(map(str, _ACCESSES))}"
            )
        case "buffer_layout":
            return _layout_problem(value, shape_of(type_))
        case _:
            return "is not known: there are 'writable', 'access' and 'buffer_layout'"


def _layout_problem(layout: Attribute, shape: tuple[int, ...] | None) -> str | None:
    if isinstance(layout, AffineMapAttr):
        rank = layout.data.num_dims
    elif isinstance(layout, StridedLayoutAttr):
        rank = len(layout.strides)
    else:
        # An attribute of another dialect may be a layout.
        is_layout = isinstance(layout, MemRefLayoutAttr | UnregisteredAttr)
        return None if is_layout else "must be a memref layout"
    return None if shape is None or rank == len(shape) else "is a layout of another rank"
