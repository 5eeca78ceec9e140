"""Adds ops to dialects that xDSL, or another plugin, has already defined."""

# A context and a dialect have no public way to grow.
# pyright: reportPrivateUsage=false

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import UnregisteredAttr, UnregisteredOp
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

from xdsl_bufferization.compat.patching import amend

DialectFactory = Callable[[], Dialect]

_stock_register = Context.register_dialect
_stock_load = Context.load_dialect


def extended(
    dialect: Dialect,
    ops: Iterable[type[Operation]] = (),
    attributes: Iterable[type[Attribute]] = (),
) -> Dialect:
    """A copy of `dialect` that also has those of `ops` and `attributes` whose names it lacks."""
    op_names = {op.name for op in dialect.operations}
    attribute_names = {attribute.name for attribute in dialect.attributes}
    return Dialect(
        dialect.name,
        [*dialect.operations, *(op for op in ops if op.name not in op_names)],
        [*dialect.attributes, *(new for new in attributes if new.name not in attribute_names)],
        dialect._interfaces,
    )


@dataclass(frozen=True, eq=False)
class _Extension:
    factory: DialectFactory
    additions: DialectFactory
    offers: Mapping[str, DialectFactory]
    """Whole dialects that a context gets along with this one, unless it has its own."""

    def __call__(self) -> Dialect:
        dialect, added = self.factory(), self.additions()
        return extended(dialect, added.operations, added.attributes)


def extended_lazily(
    factory: DialectFactory,
    additions: DialectFactory,
    offers: Mapping[str, DialectFactory] | None = None,
) -> DialectFactory:
    """A factory for the dialect of `factory`, extended by that of `additions`, but only once."""
    if isinstance(factory, _Extension) and factory.additions is additions:
        return factory
    return _Extension(factory, additions, offers or {})


def extend_context(ctx: Context, name: str, additions: DialectFactory) -> None:
    """Gives `ctx` all of `additions`, whether or not it knows or has loaded the dialect."""
    factory = extended_lazily(ctx._registered_dialects.get(name, additions), additions)
    ctx._registered_dialects[name] = factory
    if name not in ctx._loaded_dialects:
        _forget_unregistered(ctx, name)
        return
    dialect = ctx._loaded_dialects[name] = factory()
    _forget_unregistered(ctx, name)
    for op in dialect.operations:
        ctx._loaded_ops.setdefault(op.name, op)
    for attribute in dialect.attributes:
        if issubclass(attribute, TypeAttribute):
            ctx._loaded_types.setdefault(attribute.name, attribute)
        else:
            ctx._loaded_attrs.setdefault(attribute.name, attribute)


@dataclass(frozen=True)
class _Offer:
    """The factory of a dialect that xDSL lacks. It gives way to a host's own of that name."""

    factory: DialectFactory

    def __call__(self) -> Dialect:
        return self.factory()


def offer_dialects(ctx: Context, offers: Mapping[str, DialectFactory]) -> None:
    """Gives `ctx` those of `offers` whose names it does not know."""
    for name, factory in offers.items():
        if name not in ctx._registered_dialects:
            ctx._registered_dialects[name] = _Offer(factory)
            _forget_unregistered(ctx, name)


def _withdraw_offer(ctx: Context, name: str) -> None:
    if isinstance(ctx._registered_dialects.get(name), _Offer) and name not in ctx._loaded_dialects:
        del ctx._registered_dialects[name]


@amend
class _HostContext(Context):
    """To xDSL, two dialects of one name are an error, which installing us must not cause."""

    def register_dialect(self, name: str, dialect_factory: DialectFactory) -> None:
        _withdraw_offer(self, name)
        _stock_register(self, name, dialect_factory)
        if isinstance(dialect_factory, _Extension):
            offer_dialects(self, dialect_factory.offers)

    def load_dialect(self, dialect: Dialect) -> None:
        _withdraw_offer(self, dialect.name)
        _stock_load(self, dialect)


def _forget_unregistered(ctx: Context, dialect_name: str) -> None:
    """Drops the stand-ins that `ctx` made for names of the dialect that it did not know."""
    for table in (ctx._loaded_ops, ctx._loaded_attrs, ctx._loaded_types):
        for name, known in list(table.items()):
            stand_in = issubclass(known, UnregisteredOp | UnregisteredAttr)
            if stand_in and name.startswith(f"{dialect_name}."):
                del table[name]
