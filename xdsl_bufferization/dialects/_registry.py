"""The dialects that we complete. Each is imported only when it is used."""

from functools import cache
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.ir import Dialect
from xdsl.universe import XDSL_UNIVERSE

from xdsl_bufferization.compat.registration import DialectFactory, extend_context, extended_lazily

# For each dialect that we complete: its module, and the `Dialect` in that module.
_DIALECTS = {
    "affine": "dialects.affine:Affine",
    "arith": "dialects.arith:Arith",
    "bufferization": "dialects.bufferization:Bufferization",
    "cf": "dialects.cf:Cf",
    "func": "dialects.func:Func",
    "gpu": "dialects.gpu:GPU",
    "linalg": "dialects.linalg:Linalg",
    "math": "dialects.math:Math",
    "memref": "dialects.memref:MemRef",
    "scf": "dialects.scf:Scf",
    "tensor": "dialects.tensor:Tensor",
    "transform": "transforms.transform_dialect:DIALECT",
    "vector": "dialects.vector:Vector",
}


def _builtin() -> Dialect:
    return Builtin


@cache
def _completed_dialect(name: str) -> DialectFactory:
    module, dialect = _DIALECTS[name].split(":")
    return lambda: getattr(import_module(f"xdsl_bufferization.{module}"), dialect)


def register(ctx: Context) -> None:
    """Gives `ctx` what `xdsl-opt` gets from the entry point."""
    extend_context(ctx, "builtin", _builtin)
    for name in _DIALECTS:
        extend_context(ctx, name, _completed_dialect(name))


def wrap_stock_dialects() -> None:
    """A second dialect of the same name is an error, so ours hide behind xDSL's factories."""
    factories = XDSL_UNIVERSE.all_dialects
    for name in _DIALECTS:
        factories[name] = extended_lazily(factories[name], _completed_dialect(name))
