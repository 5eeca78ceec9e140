"""The `xdsl.universe` entry point. Passes and targets are imported only when they are used."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from xdsl.universe import Universe

from xdsl_bufferization.dialects.registry import wrap_stock_dialects
from xdsl_bufferization.scripting import scripted_dialects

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
    "lower-buffer-ops": "LowerBufferOpsPass",
    "one-shot-bufferize": "OneShotBufferizePass",
    "optimize-allocation-liveness": "OptimizeAllocationLivenessPass",
    "ownership-based-buffer-deallocation": "OwnershipBasedBufferDeallocationPass",
    "plan-buffers": "PlanBuffersPass",
    "promote-buffers-to-stack": "PromoteBuffersToStackPass",
    "shrink-temporaries": "ShrinkTemporariesPass",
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


wrap_stock_dialects(scripted_dialects())

UNIVERSE = Universe(all_passes=_lazy("transforms", _PASSES), all_targets=_lazy("tools", _TARGETS))
