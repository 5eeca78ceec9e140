"""Changes a stock xDSL class in place, so that `isinstance` and users' code keep working."""

import os
from collections.abc import Callable
from functools import cached_property
from types import FunctionType
from typing import Any, TypeVar, cast

from xdsl.ir import Operation
from xdsl.irdl import IRDLOperation, OpDef
from xdsl.irdl.operations import get_accessors_from_op_def
from xdsl.utils.exceptions import VerifyException

_Class = TypeVar("_Class", bound=type)
_Member = TypeVar("_Member")

_METHODS: Any = (FunctionType, classmethod, staticmethod, property, cached_property)


def stock_syntax_wanted() -> bool:
    """Whether ops that xDSL prints only in generic form are to stay so."""
    return os.environ.get("XDSL_BUFFERIZATION_STOCK_SYNTAX", "0") not in ("", "0")


def amend(changes: _Class) -> _Class:
    """Moves the body of the decorated class into its base class, and returns that base.

    Methods replace those of the base. `super()` does not work in them: keep the stock method in
    a variable beforehand. Where the base is an op:

    - an operand, result, region or property replaces the one of its name, or is added;
    - `irdl_options` are added;
    - `verify_` replaces the op's own check, and runs after that of its fields and traits. What
      both refuse keeps xDSL's message;
    - `assembly_format` replaces `parse` and `print`, but for one that the body also defines.
    """
    stock: Any = changes.__bases__[0]
    body = vars(changes)
    members: dict[str, Any] = {
        name: member for name, member in body.items() if isinstance(member, _METHODS)
    }
    if issubclass(stock, IRDLOperation):
        members = _op_members(stock, dict(body), members)
    for name, member in members.items():
        setattr(changes.__bases__[0], name, member)
    return cast(_Class, stock)


def replace(owner: type, name: str) -> Callable[[_Member], _Member]:
    """Makes the decorated function a method of `owner`, for a class that `amend` cannot extend."""

    def install(member: _Member) -> _Member:
        setattr(owner, name, member)
        return member

    return install


def with_stock_messages(
    verify: Callable[[Any], None], stock_verify: Callable[[Any], None]
) -> Callable[[Any], None]:
    """A verifier that refuses what `verify` does, in xDSL's words where xDSL refuses it too."""

    def verify_(op: Operation) -> None:
        try:
            verify(op)
        except VerifyException as ours:
            error = ours
            try:
                stock_verify(op)
            except VerifyException as theirs:
                error = theirs
            except Exception:
                # The stock verifier was not written for all that the op can now be.
                pass
            raise error from None

    return verify_


def _op_members(
    stock: type[IRDLOperation], body: dict[str, Any], methods: dict[str, Any]
) -> dict[str, Any]:
    """Updates the definition of `stock`, and gives the members that follow from it."""
    fields = {
        name: member
        for name, member in body.items()
        if name not in methods and not name.startswith("_") and not name.isupper()
    }
    definition = stock.get_irdl_definition()
    changes = OpDef.from_pyrdl(type("Changes", (IRDLOperation,), {"name": stock.name, **fields}))
    _merge(definition, changes)

    # Compiling a format is slow, so the stock one is left out.
    stock_format, definition.assembly_format = definition.assembly_format, changes.assembly_format
    derived = get_accessors_from_op_def(definition, methods.get("verify_"))
    definition.assembly_format = changes.assembly_format or stock_format

    members = derived | methods
    if "verify_" in methods:
        members["verify_"] = with_stock_messages(derived["verify_"], stock.verify_)
    else:
        del members["verify_"]
    if stock.print is Operation.print and stock_syntax_wanted():
        members.pop("print", None)
    return members


def _merge(definition: OpDef, changes: OpDef) -> None:
    definition.operands = list(dict(definition.operands + changes.operands).items())
    definition.results = list(dict(definition.results + changes.results).items())
    definition.regions = list(dict(definition.regions + changes.regions).items())
    definition.properties |= changes.properties
    definition.attributes |= changes.attributes
    definition.accessor_names |= changes.accessor_names
    definition.custom_directives |= changes.custom_directives
    definition.options += changes.options
