"""Every pass and pipeline keeps the meaning of seeded random programs."""

from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from random_programs import KINDS, generate, programs
from random_programs.pipelines import choose_pipeline
from random_programs.trial import args_of, keeps_meaning
from tool_paths import mlir_opt, needs_mlir

from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.universe import UNIVERSE

SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def pipelines(kind: str) -> st.SearchStrategy[str]:
    return st.integers(0, 10**6).map(lambda seed: choose_pipeline(kind, Random(seed).randrange))


@settings(SEEDED, max_examples=300)
@given(programs("tensor"), pipelines("tensor"))
def test_tensor_programs_keep_their_meaning(program: str, pipeline: str):
    keeps_meaning(program, args_of(program), pipeline)


@settings(SEEDED, max_examples=250)
@given(programs("buffer"), pipelines("buffer"))
def test_buffer_programs_keep_their_meaning(program: str, pipeline: str):
    keeps_meaning(program, args_of(program), pipeline)


def test_the_pipelines_hold_every_pass():
    below = Random(0).randrange
    chosen = [choose_pipeline(kind, below) for kind in KINDS for _ in range(500)]
    names = {step.split("{")[0] for pipeline in chosen for step in pipeline.split(",")}
    assert names == set(UNIVERSE.all_passes)


@pytest.mark.parametrize("kind", KINDS)
def test_programs_leave_nothing_uninitialized(kind: str):
    for seed in range(20):
        assert check_buffers(generate(kind, Random(seed).randrange), []).undefined == 0


@needs_mlir
def test_mlir_accepts_the_programs():
    texts = [generate(kind, Random(seed).randrange) for kind in KINDS for seed in range(300)]
    printed = mlir_opt("// -----\n".join(texts), "--split-input-file")
    assert printed.count("func.func @main") == len(texts)
