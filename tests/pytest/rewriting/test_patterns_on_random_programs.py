"""Each pattern tells its listeners of all that it changes, and agrees with its pass in any walk."""

import re
from random import Random

import pytest
from xdsl.context import Context
from xdsl.passes import PassPipeline
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriterListener,
    PatternRewriteWalker,
    RewritePattern,
)

from ir_text import read, write
from random_programs import generate
from random_programs.trial import args_of
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.rewriting.checkpoint import undone_on_refusal
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import BufferizePass
from xdsl_bufferization.universe import UNIVERSE

SEEDS = range(6)
ONE_SHOT = "one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops}"
ON_TENSORS = [
    ONE_SHOT,
    "one-shot-bufferize{allow-return-allocs-from-loops}",
    "eliminate-empty-tensors",
]
ON_BUFFERS = [
    "buffer-deallocation-pipeline",
    "buffer-deallocation-pipeline{private-function-dynamic-ownership}",
    "ownership-based-buffer-deallocation",
    "buffer-deallocation-simplification",
    "convert-bufferization-to-memref",
    "expand-realloc",
    "optimize-allocation-liveness",
    "buffer-results-to-out-params{hoist-static-allocs}",
    "drop-equivalent-buffer-results",
    "buffer-loop-hoisting",
    "buffer-hoisting",
    "promote-buffers-to-stack",
    "plan-buffers",
    "elevate-allocs-to-globals",
]
SINGLE = [("tensor", name) for name in ON_TENSORS] + [("buffer", name) for name in ON_BUFFERS]
WHOLE = [
    (kind, name) for kind in ("tensor", "buffer") for name in ("bufferize", "bufferize{arena}")
]


def patterns_of(pipeline):
    (pass_,) = PassPipeline.parse_spec(UNIVERSE.all_passes, pipeline).passes
    return pass_.patterns()


def program(kind, seed):
    return generate(kind, Random(seed).randrange)


def state(op):
    blocks = [block for region in op.regions for block in region.blocks]
    return (
        op.parent,
        tuple(op.operands),
        tuple(op.successors),
        [(result, result.type) for result in op.results],
        dict(op.properties),
        dict(op.attributes),
        [(block, [(argument, argument.type) for argument in block.args]) for block in blocks],
    )


class AtMost(RewritePattern):
    """Fails a walk that does not end."""

    def __init__(self, matches):
        self.left = matches

    def match_and_rewrite(self, op, rewriter, /):
        self.left -= 1
        assert self.left, "the walk does not end"


def walk(patterns, module, **options):
    limit = AtMost(60 * sum(1 for _ in module.walk()))
    applier = GreedyRewritePatternApplier([limit, *patterns], dce_enabled=False)
    PatternRewriteWalker(applier, **options).rewrite_module(module)


def heard_in_a_sweep(pattern, module):
    heard = set()

    def hear_removal(op):
        assert op.parent is not None, f"{op.name} has already gone"
        heard.update(op.walk())

    listener = PatternRewriterListener(
        operation_insertion_handler=[lambda op: heard.update(op.walk())],
        operation_removal_handler=[hear_removal],
        operation_modification_handler=[heard.add],
    )
    walk([pattern], module, listener=listener, apply_recursively=False)
    return heard


@pytest.mark.parametrize(("kind", "pipeline"), SINGLE + WHOLE)
def test_listeners_hear_of_every_change(kind, pipeline):
    for seed in SEEDS:
        module = read(program(kind, seed))
        for pattern in patterns_of(pipeline):
            before = {op: state(op) for op in module.body.walk()}
            try:
                heard = heard_in_a_sweep(pattern, module)
            except BufferizationError:
                break
            after = {op: state(op) for op in module.body.walk()}
            changed = [op for op in before | after if before.get(op) != after.get(op)]
            assert [op.name for op in changed if op not in heard] == [], (seed, pattern)


def outline(module):
    """The text of each function, with no names: new symbols are numbered in the walk's order."""
    functions = [op for op in module.ops if op.name == "func.func"]
    return [re.sub(r"[%@^][\w.]+", "_", str(function)) for function in functions]


@pytest.mark.parametrize(("kind", "pipeline"), SINGLE)
def test_any_walk_gives_what_the_pass_gives(kind, pipeline):
    for seed in SEEDS:
        wanted = read(text := program(kind, seed))
        try:
            PassPipeline.parse_spec(UNIVERSE.all_passes, pipeline).apply(Context(), wanted)
        except BufferizationError:
            continue
        for options in {}, {"walk_reverse": True, "walk_regions_first": True}:
            module = read(text)
            for pattern in patterns_of(pipeline):
                walk([pattern], module, **options)
            assert outline(module) == outline(wanted), (seed, options)


@pytest.mark.parametrize(("kind", "pipeline"), WHOLE)
def test_the_patterns_of_bufferize_share_one_walk(kind, pipeline):
    class OneWalk(BufferizePass):
        def apply(self, ctx, op):
            walk(patterns_of(pipeline), op)

    for seed in SEEDS:
        text = program(kind, seed)
        try:
            check_buffers(text, OneWalk(), args=args_of(text))
        except BufferizationError:
            with pytest.raises(BufferizationError):
                BufferizePass().apply(Context(), read(text))


@pytest.mark.parametrize(("kind", "pipeline"), WHOLE)
def test_a_late_refusal_brings_back_the_very_ops(kind, pipeline):
    def rewrite_and_refuse(module):
        with undone_on_refusal(module):
            for pattern in patterns_of(pipeline):
                walk([pattern], module, apply_recursively=False)
            raise BufferizationError("too late")

    for seed in SEEDS:
        module = read(program(kind, seed))
        text, before = write(module), {op: state(op) for op in module.walk()}
        uses = [result.uses.get_length() for op in before for result in op.results]
        with pytest.raises(BufferizationError):
            rewrite_and_refuse(module)
        module.verify()
        assert write(module) == text
        assert {op: state(op) for op in module.walk()} == before
        assert [result.uses.get_length() for op in before for result in op.results] == uses
