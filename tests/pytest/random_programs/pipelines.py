"""The pipelines that random programs go through: every pass, in any order that users may write.

`walk(a+b)` stands for the patterns of the passes `a` and `b` in one greedy recursive walk.
"""

from collections.abc import Callable, Sequence

from random_programs.choices import Choices

DEALLOCATE = "buffer-deallocation-pipeline"
_OUT_PARAMS = "buffer-results-to-out-params"
NO_HEAP = (
    "bufferize{arena=true},"
    f"{_OUT_PARAMS}{{hoist-static-allocs=true modify-public-functions=true}},"
    "elevate-allocs-to-globals"
)
BOUNDARIES = "bufferize-function-boundaries"
LOOPS = "allow-return-allocs-from-loops"
_IDENTITY = "function-boundary-type-conversion=identity-layout-map"
_OWNERSHIP = "expand-realloc{emit-deallocs=false},ownership-based-buffer-deallocation"

_BUFFERIZE_OPTIONS = {"": 8, "keep-inputs=false": 3, "arena=true": 4}
_BUFFERIZE_OPTIONS |= {"arena=true keep-inputs=false": 1}
_PLANNING_OPTIONS = {"arena-mode=arg": 6, "max-bytes=4096": 2, "effort=2": 1, "linalg-copy": 1}
_ONE_SHOT_OPTIONS = {
    f"{BOUNDARIES} {LOOPS}": 4,
    f"{BOUNDARIES} {LOOPS} {_IDENTITY}": 4,
    f"{BOUNDARIES} {LOOPS} function-boundary-type-conversion=fully-dynamic-layout-map": 1,
    f"{BOUNDARIES} {LOOPS} unknown-type-conversion=identity-layout-map copy-before-write": 1,
    f"{BOUNDARIES} {LOOPS} buffer-alignment=0": 1,
    BOUNDARIES: 2,
}
_FIRST_OF_TWO_STEPS = [
    LOOPS,
    "allow-unknown-ops analysis-heuristic=top-down",
    f"{LOOPS} unknown-type-conversion=identity-layout-map",
    f"{LOOPS} dialect-filter=tensor,bufferization",
    f"{LOOPS} dialect-filter=linalg,arith,scf",
]
_FREEING = {
    DEALLOCATE: 5,
    f"{DEALLOCATE}{{private-function-dynamic-ownership=true}}": 2,
    _OWNERSHIP: 1,
    f"{_OWNERSHIP},bufferization-lower-deallocations,convert-bufferization-to-memref": 1,
    f"{_OWNERSHIP},buffer-deallocation-simplification": 1,
}
_MOVING = {
    "buffer-hoisting": 2,
    "buffer-loop-hoisting": 3,
    _OUT_PARAMS: 1,
    f"{_OUT_PARAMS}{{hoist-static-allocs=true add-result-attr=true}}": 1,
    f"{_OUT_PARAMS}{{hoist-static-allocs=true hoist-dynamic-allocs=true "
    "modify-public-functions=true}": 2,
    "drop-equivalent-buffer-results": 1,
    "elevate-allocs-to-globals": 3,
    "expand-realloc": 1,
    "convert-bufferization-to-memref": 1,
    "optimize-allocation-liveness": 2,
    "plan-buffers": 3,
    "promote-buffers-to-stack": 2,
    "canonicalize": 1,
    "cse": 1,
}


def _with_options(name: str, options: str) -> str:
    return f"{name}{{{options}}}" if options else name


def _bufferize(choose: Choices, *more: str) -> str:
    return _with_options(
        "bufferize", " ".join([choose.weighted(_BUFFERIZE_OPTIONS), *more]).strip()
    )


def _one_shot(choose: Choices) -> str:
    return _with_options("one-shot-bufferize", choose.weighted(_ONE_SHOT_OPTIONS))


def _on_buffers(choose: Choices, least: int, most: int) -> list[str]:
    return [choose.weighted(_FREEING | _MOVING) for _ in range(choose.between(least, most))]


def _on_tensors(choose: Choices, has_tensors: bool) -> list[str]:
    steps = ["eliminate-empty-tensors", "shrink-temporaries", "canonicalize"]
    return [step for step in choose.shuffled(steps) if has_tensors and choose.chance(15)]


def whole(choose: Choices, has_tensors: bool) -> list[str]:
    """Only here do public functions get another calling convention, which later passes lack."""
    if choose.chance(10):
        return [NO_HEAP]
    options = ["donate=true"] * (has_tensors and choose.chance(40))
    if choose.chance(20):
        options += ["arena=true", choose.weighted(_PLANNING_OPTIONS)]
        return [_with_options("bufferize", " ".join(options))]
    steps = [_bufferize(choose, *options)]
    return steps + ["drop-equivalent-buffer-results{modify-public-functions}"] * choose.chance(10)


def shrinking(choose: Choices, has_tensors: bool) -> list[str]:
    options = choose.weighted({"": 3, "target-bytes=4096": 1})
    return [_with_options("shrink-temporaries", options), _bufferize(choose)]


def step_by_step(choose: Choices, has_tensors: bool) -> list[str]:
    if not has_tensors:
        return _on_buffers(choose, 1, 3)
    return [*_on_tensors(choose, has_tensors), _one_shot(choose), *_on_buffers(choose, 0, 2)]


def for_back_ends(choose: Choices, has_tensors: bool) -> list[str]:
    return [_bufferize(choose), "lower-buffer-ops"]


def in_two_steps(choose: Choices, has_tensors: bool) -> list[str]:
    """Some tensors become buffers, and later, if at all, the others."""
    steps = [_with_options("one-shot-bufferize", choose.one_of(_FIRST_OF_TWO_STEPS))]
    steps += [choose.weighted(_MOVING)] * choose.chance(30)
    return steps + choose.one_of([[_bufferize(choose)], [_one_shot(choose)], []])


def in_any_order(choose: Choices, has_tensors: bool) -> list[str]:
    """Passes on buffers, also while there are tensors, and `bufferize` before or after them."""
    steps = [_one_shot(choose)] * (has_tensors and choose.chance(50))
    steps += [*_on_buffers(choose, 0, 2), *_on_tensors(choose, has_tensors), _bufferize(choose)]
    return steps + choose.one_of([[], [_bufferize(choose)], _on_buffers(choose, 1, 2)])


def in_one_walk(choose: Choices, has_tensors: bool) -> list[str]:
    steps = ["eliminate-empty-tensors"] * (has_tensors and choose.chance(25))
    steps += [_one_shot(choose)] * has_tensors
    others = [step for step in _MOVING if step not in ("canonicalize", "cse", "expand-realloc")]
    steps += choose.shuffled(others)[: choose.between(1 - has_tensors, 2)]
    steps += [DEALLOCATE] * choose.chance(60)
    return [f"walk({'+'.join(steps)})"]


FAMILIES = {
    "whole": (whole, 8),
    "step-by-step": (step_by_step, 6),
    "shrinking": (shrinking, 1),
    "two-steps": (in_two_steps, 2),
    "any-order": (in_any_order, 3),
    "back-ends": (for_back_ends, 1),
    "one-walk": (in_one_walk, 2),
}


def choose_pipeline(
    program: str, below: Callable[[int], int], families: Sequence[str] = tuple(FAMILIES)
) -> str:
    choose, has_tensors = Choices(below), "tensor<" in program
    weights = dict(FAMILIES[name] for name in families)
    if not has_tensors:
        useful = [family for family in weights if family not in (shrinking, in_two_steps)]
        weights = {family: weights[family] for family in useful} or weights
    return ",".join(choose.weighted(weights)(choose, has_tensors))
