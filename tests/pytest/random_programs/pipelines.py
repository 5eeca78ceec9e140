"""The pipelines that random programs go through. Together they hold every pass."""

from collections.abc import Callable

from random_programs.builder import Choices

DEALLOCATE = "buffer-deallocation-pipeline"
NO_HEAP = (
    "bufferize{arena=true},"
    "buffer-results-to-out-params{hoist-static-allocs=true modify-public-functions=true},"
    "elevate-allocs-to-globals"
)
_BOUNDARIES = "bufferize-function-boundaries"
_LOOPS = "allow-return-allocs-from-loops"
_IDENTITY = "function-boundary-type-conversion=identity-layout-map"

_WHOLE = {"bufferize": 8, "bufferize{keep-inputs=true}": 2, "bufferize{arena=true}": 3, NO_HEAP: 2}
_ONE_SHOT_OPTIONS = {
    f"{_BOUNDARIES} {_LOOPS}": 4,
    f"{_BOUNDARIES} {_LOOPS} {_IDENTITY}": 4,
    f"{_BOUNDARIES} {_LOOPS} function-boundary-type-conversion=fully-dynamic-layout-map": 1,
    f"{_BOUNDARIES} {_LOOPS} unknown-type-conversion=identity-layout-map copy-before-write": 1,
    _BOUNDARIES: 2,
}
_PARTIAL = [
    f"one-shot-bufferize{{{_LOOPS}}}",
    "one-shot-bufferize{allow-unknown-ops analysis-heuristic=top-down}",
    f"one-shot-bufferize{{{_LOOPS} unknown-type-conversion=identity-layout-map}}",
    "eliminate-empty-tensors",
]
_ON_BUFFERS = {
    DEALLOCATE: 5,
    f"{DEALLOCATE}{{private-function-dynamic-ownership=true}}": 2,
    "expand-realloc{emit-deallocs=false},ownership-based-buffer-deallocation": 1,
    "expand-realloc{emit-deallocs=false},ownership-based-buffer-deallocation,"
    "bufferization-lower-deallocations,convert-bufferization-to-memref": 1,
    "expand-realloc{emit-deallocs=false},ownership-based-buffer-deallocation,"
    "buffer-deallocation-simplification": 1,
    "buffer-hoisting": 2,
    "buffer-loop-hoisting": 3,
    "buffer-results-to-out-params": 1,
    "buffer-results-to-out-params{hoist-static-allocs=true add-result-attr=true}": 1,
    "buffer-results-to-out-params{hoist-static-allocs=true hoist-dynamic-allocs=true "
    "modify-public-functions=true}": 2,
    "drop-equivalent-buffer-results": 1,
    "elevate-allocs-to-globals": 3,
    "expand-realloc": 1,
    "optimize-allocation-liveness": 2,
    "plan-buffers": 2,
    "promote-buffers-to-stack": 2,
}


def choose_pipeline(kind: str, below: Callable[[int], int]) -> str:
    choose = Choices(below)
    if choose.chance(55 if kind == "tensor" else 12):
        return choose.weighted(_WHOLE)
    if kind == "buffer":
        steps = [choose.weighted(_ON_BUFFERS) for _ in range(choose.weighted({1: 5, 2: 4, 3: 1}))]
        return ",".join(steps)
    if choose.chance(15):
        return choose.one_of(_PARTIAL)
    steps = ["eliminate-empty-tensors"] * choose.chance(30)
    steps.append(f"one-shot-bufferize{{{choose.weighted(_ONE_SHOT_OPTIONS)}}}")
    return ",".join(steps + [choose.weighted(_ON_BUFFERS) for _ in range(choose.between(0, 2))])


def may_refuse(pipeline: str, message: str) -> bool:
    """Whether this is one of the two refusals that a valid program can get."""
    if _LOOPS in message:
        return _LOOPS not in pipeline and not pipeline.startswith("bufferize")
    return "buffer-results-to-out-params" in pipeline and "size" in message
