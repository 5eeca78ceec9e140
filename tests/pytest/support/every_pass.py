"""Runs passes and targets, and has a pipeline for each that gives it work to do."""

from io import StringIO

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.universe import XDSL_UNIVERSE

from ir_text import context, read
from xdsl_bufferization.universe import UNIVERSE

_PASSES = XDSL_UNIVERSE.all_passes | UNIVERSE.all_passes

ONE_SHOT = (
    "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops "
    "allow-unknown-ops function-boundary-type-conversion=identity-layout-map}"
)
_OWNERSHIP = "expand-realloc{emit-deallocs=false},ownership-based-buffer-deallocation"

ON_TENSORS = [
    "bufferize",
    "bufferize{arena keep-inputs}",
    "eliminate-empty-tensors",
    "shrink-temporaries,bufferize",
    ONE_SHOT,
    "one-shot-bufferize{allow-unknown-ops copy-before-write}",
]
ON_BUFFERS = [
    "buffer-deallocation-pipeline",
    "buffer-deallocation-pipeline{private-function-dynamic-ownership},optimize-allocation-liveness",
    "buffer-hoisting",
    "buffer-loop-hoisting",
    "buffer-results-to-out-params{hoist-static-allocs modify-public-functions}",
    "drop-equivalent-buffer-results",
    "elevate-allocs-to-globals",
    "expand-realloc",
    f"{_OWNERSHIP},buffer-deallocation-simplification,bufferization-lower-deallocations",
    f"{_OWNERSHIP},convert-bufferization-to-memref",
    "plan-buffers",
    "promote-buffers-to-stack",
]
PIPELINES = [*ON_TENSORS, *(f"{ONE_SHOT},{pipeline}" for pipeline in ON_BUFFERS)]
PIPELINES += ["bufferize,lower-buffer-ops"]


def short_name(pipeline: str) -> str:
    return pipeline.removeprefix(f"{ONE_SHOT},").replace(f"{_OWNERSHIP},", "")[:60]


def compiled(source: str | bytes | ModuleOp, *pipeline: str | ModulePass) -> ModuleOp:
    """`source` after these passes, verified."""
    module = source if isinstance(source, ModuleOp) else read(source)
    for step in pipeline:
        passes = PassPipeline.parse_spec(_PASSES, step) if isinstance(step, str) else step
        passes.apply(context(), module)
    module.verify()
    return module


def emitted(module: ModuleOp, target: str) -> str:
    output = StringIO()
    UNIVERSE.all_targets[target]()().emit(context(), module, output)
    return output.getvalue()
