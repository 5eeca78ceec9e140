"""Reads a module so that what belongs to the caller's own dialects comes back as it went.

The caller may run another xDSL, whose `stencil` or `llvm` differs from the one that is installed
here, or have a dialect of its own by such a name. So only the dialects that our passes work on
are loaded, and the rest stay text. Custom syntax cannot be kept as text: a file that has any of
another dialect of xDSL's is read with all of xDSL's dialects.
"""

from collections.abc import Iterable, Sequence
from typing import NoReturn, TypeVar

from xdsl.context import Context
from xdsl.dialects.builtin import (
    ModuleOp,
    UnregisteredAttr,
    UnregisteredOp,
)
from xdsl.ir import Attribute, Operation, TypeAttribute
from xdsl.parser import Parser
from xdsl.universe import XDSL_UNIVERSE, Universe

from xdsl_bufferization.compat.reading import locate_ops
from xdsl_bufferization.dialects.registry import completed_dialects
from xdsl_bufferization.dialects.validation import InputError, read_module

_Definition = TypeVar("_Definition", bound=type)

# The bodies of linalg ops compute with `complex` and `ub`, whose ops must be known to be pure.
_STOCK_DIALECTS = ("builtin", "complex", "ub")


def read_input(
    universe: Universe, text: str, name: str, first_line: int, allow_unregistered: bool
) -> tuple[Context, ModuleOp]:
    """The module in `text`, and the context for it. Ops with no location get their place."""
    kept_as_text = XDSL_UNIVERSE.all_dialects.keys() - {*completed_dialects(), *_STOCK_DIALECTS}
    ctx = _GuestContext(universe, kept_as_text, allow_unregistered)
    try:
        module = read_module(ctx, text, name, first_line)
    except InputError:
        if ctx.met_custom_syntax_of not in kept_as_text:
            raise
        ctx = _GuestContext(universe, (), allow_unregistered)
        module = read_module(ctx, text, name, first_line)
    locate_ops(module, name, first_line)
    return ctx, module


class _GuestContext(Context):
    """Has all dialects but those that are kept as text, which need no flag to be accepted."""

    def __init__(
        self, universe: Universe, kept_as_text: Iterable[str], allow_any_name: bool
    ) -> None:
        super().__init__(allow_unregistered=True)
        self.met_custom_syntax_of: str | None = None
        """The dialect of the unregistered op, if any, at whose custom syntax the parser stopped."""
        self._kept_as_text, self._allow_any_name = frozenset(kept_as_text), allow_any_name
        for name, factory in universe.all_dialects.items():
            if name not in self._kept_as_text:
                self.register_dialect(name, factory)

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        op_class = super().get_optional_op(name, dialect_stack=dialect_stack)
        if op_class is not None and issubclass(op_class, UnregisteredOp):

            def refuse_custom_syntax(parser: Parser) -> NoReturn:
                self.met_custom_syntax_of = _dialect_of(name)
                parser.raise_error(f"the custom syntax of '{name}' is not known")

            # Each context makes classes of its own for unregistered ops.
            setattr(op_class, "parse", staticmethod(refuse_custom_syntax))  # noqa: B010
        return self._if_accepted(name, op_class)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        return self._if_accepted(name, super().get_optional_type(name))

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        return self._if_accepted(name, super().get_optional_attr(name))

    def _if_accepted(self, name: str, found: _Definition | None) -> _Definition | None:
        if found is None or self._allow_any_name or _dialect_of(name) in self._kept_as_text:
            return found
        return None if issubclass(found, UnregisteredOp | UnregisteredAttr) else found


def _dialect_of(name: str) -> str:
    return name.partition(".")[0]
