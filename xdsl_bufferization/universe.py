"""The `xdsl.universe` entry point. Passes and targets are imported only when they are used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import Builtin
from xdsl.universe import XDSL_UNIVERSE, Universe

from xdsl_bufferization.compat import core as _core  # noqa: F401  # pyright: ignore[reportUnusedImport]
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
    "transform": "transforms.transform_dialect:Transform",
    "vector": "dialects.vector:Vector",
}
_PASSES = {
    "buffer-deallocation-pipeline": "BufferDeallocationPipelinePass",
    "buffer-deallocation-simplification": "BufferDeallocationSimplificationPass",
    "buffer-hoisting": "BufferHoistingPass",
    "buffer-loop-hoisting": "BufferLoopHoistingPass",
    "buffer-results-to-out-params": "BufferResultsToOutParamsPass",
    "bufferization-lower-deallocations": "BufferizationLowerDeallocationsPass",
    "bufferize": "BufferizePass",
    "convert-bufferization-to-memref": "ConvertBufferizationToMemRefPass",
    "drop-equivalent-buffer-results": "DropEquivalentBufferResultsPass",
    "elevate-allocs-to-globals": "ElevateAllocsToGlobalsPass",
    "eliminate-empty-tensors": "EliminateEmptyTensorsPass",
    "expand-realloc": "ExpandReallocPass",
    "one-shot-bufferize": "OneShotBufferizePass",
    "optimize-allocation-liveness": "OptimizeAllocationLivenessPass",
    "ownership-based-buffer-deallocation": "OwnershipBasedBufferDeallocationPass",
    "plan-buffers": "PlanBuffersPass",
    "promote-buffers-to-stack": "PromoteBuffersToStackPass",
}
_TARGETS = {
    "buffer-report": "BufferReportTarget",
    "buffer-timeline": "BufferTimelineTarget",
}


def _lazy(folder: str, classes: dict[str, str]) -> dict[str, Callable[[], Any]]:
    """A factory for each name, which finds its class in the module of that name."""

    def factory(name: str) -> Callable[[], Any]:
        module = f"xdsl_bufferization.{folder}.{name.replace('-', '_')}"
        return lambda: getattr(import_module(module), classes[name])

    return {name: factory(name) for name in classes}


def _completed_dialect(name: str) -> DialectFactory:
    module, dialect = _DIALECTS[name].split(":")
    return lambda: getattr(import_module(f"xdsl_bufferization.{module}"), dialect)


def register(ctx: Context) -> None:
    """Gives `ctx` what `xdsl-opt` gets from this entry point."""
    extend_context(ctx, "builtin", lambda: Builtin)
    for name in _DIALECTS:
        extend_context(ctx, name, _completed_dialect(name))


def _wrap_stock_dialects() -> None:
    """A second dialect of the same name is an error, so ours hide behind xDSL's factories."""
    factories = XDSL_UNIVERSE.all_dialects
    for name in _DIALECTS:
        factories[name] = extended_lazily(factories[name], _completed_dialect(name))


_wrap_stock_dialects()

UNIVERSE = Universe(all_passes=_lazy("transforms", _PASSES), all_targets=_lazy("tools", _TARGETS))
