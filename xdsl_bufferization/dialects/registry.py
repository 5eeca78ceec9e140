"""The dialects that we add or complete. Each is imported only when it is used."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Dialect, Operation
from xdsl.universe import XDSL_UNIVERSE

from xdsl_bufferization.compat.patching import stock_syntax_wanted
from xdsl_bufferization.compat.registration import (
    DialectFactory,
    extend_context,
    extended_lazily,
    offer_dialects,
)

# For each dialect that we add or complete: its module, and the `Dialect` in that module.
_DIALECTS = {
    "affine": "affine:Affine",
    "arith": "arith:Arith",
    "async": "async_:Async",
    "bufferization": "bufferization:Bufferization",
    "cf": "cf:Cf",
    "func": "func:Func",
    "gpu": "gpu:GPU",
    "index": "index:Index",
    "linalg": "linalg:Linalg",
    "math": "math:Math",
    "memref": "memref:MemRef",
    "ml_program": "ml_program:MLProgram",
    "scf": "scf:Scf",
    "shape": "shape:Shape",
    "tensor": "tensor:Tensor",
    "tm_tensor": "tm_tensor:TMTensor",
    "transform": "transform:Transform",
    "vector": "vector:Vector",
}
_STOCK_NAMES = frozenset(get_all_dialects())


def _builtin() -> Dialect:
    return Builtin


@cache
def _completed_dialect(name: str) -> DialectFactory:
    module, dialect = _DIALECTS[name].split(":")

    def load() -> Dialect:
        loaded: Dialect = getattr(import_module(f"xdsl_bufferization.dialects.{module}"), dialect)
        if stock_syntax_wanted():
            _print_added_ops_generically(loaded)
        return loaded

    return load


def _print_added_ops_generically(dialect: Dialect) -> None:
    """To xDSL alone they are unregistered ops, which have no other form."""
    for op in dialect.operations:
        if op.__module__.startswith("xdsl_bufferization."):
            op.print = Operation.print


def completed_dialects() -> dict[str, DialectFactory]:
    return {name: _completed_dialect(name) for name in _DIALECTS}


def _new(dialects: Mapping[str, DialectFactory]) -> dict[str, DialectFactory]:
    """Those of which xDSL has no part."""
    return {name: factory for name, factory in dialects.items() if name not in _STOCK_NAMES}


def register_dialects(ctx: Context, dialects: Mapping[str, DialectFactory]) -> None:
    """Gives `ctx` what `xdsl-opt` gets from the entry point."""
    extend_context(ctx, "builtin", _builtin)
    offer_dialects(ctx, _new(dialects))
    for name, factory in dialects.items():
        if name in _STOCK_NAMES:
            extend_context(ctx, name, factory)


def wrap_stock_dialects(dialects: Mapping[str, DialectFactory]) -> None:
    """A second dialect of the same name is an error, so ours hide behind xDSL's factories."""
    factories = XDSL_UNIVERSE.all_dialects
    for name, factory in dialects.items():
        if name in _STOCK_NAMES:
            factories[name] = extended_lazily(factories[name], factory, _new(dialects))
