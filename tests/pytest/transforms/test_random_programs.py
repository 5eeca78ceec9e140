"""Every pass and pipeline keeps the meaning of seeded random programs."""

import re
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import fuzz
from random_programs import THEMES, generate, witness
from random_programs.pipelines import choose_pipeline
from random_programs.trial import checked, context
from tool_paths import MLIR_OPT, needs_mlir
from xdsl_bufferization.interfaces.registry import STOCK_MODELS
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.universe import UNIVERSE

SEEDED = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)


def seeded_programs(count: int, themes=tuple(THEMES)) -> list[str]:
    kinds = ["tensor", "buffer"]
    return [generate(kinds[seed % 2], Random(seed).randrange, themes) for seed in range(count)]


@pytest.mark.parametrize("kind", ["tensor", "buffer"])
@settings(SEEDED, max_examples=80)
@given(data=st.data(), seed=st.integers(0, 10**6))
def test_programs_keep_their_meaning(kind: str, data: st.DataObject, seed: int):
    program = generate(kind, lambda n: data.draw(st.integers(0, n - 1)), tuple(THEMES))
    checked(program, choose_pipeline(program, Random(seed).randrange))


@pytest.mark.parametrize("theme", THEMES)
def test_programs_of_each_theme_keep_their_meaning(theme: str):
    options = fuzz.options_of(["--themes", theme])
    cases = [fuzz.case_of(seed, options) for seed in range(16)]
    failures, _ = fuzz.attempt(cases, with_mlir=MLIR_OPT is not None)
    assert not failures, fuzz.smaller_case(failures[0])


def test_the_pipelines_hold_every_pass():
    below = Random(0).randrange
    chosen = [choose_pipeline(program, below) for program in ("", "tensor<") for _ in range(500)]
    names = {name for pipeline in chosen for name in re.findall(r"[\w-]+", pipeline)}
    assert set(UNIVERSE.all_passes) - names == set()


def test_every_op_with_a_model_has_a_generator():
    missing = {op if isinstance(op, str) else op.name for op in STOCK_MODELS}
    # The checker cannot run the ops of Cerebras' stencils.
    missing = {name for name in missing if not name.startswith("csl_stencil.")}
    for theme in THEMES:
        for program in seeded_programs(
            1200 if theme in ("elementwise", "structured") else 100, [theme]
        ):
            missing -= set(re.findall(r"[a-z_]+\.[\w.]+", program))
    assert missing == set()


def test_programs_leave_nothing_uninitialized():
    for program in seeded_programs(40, themes=()):
        assert check_buffers(program, [], context=context()).undefined == 0


@needs_mlir
def test_mlir_accepts_the_programs():
    programs = [program for program in seeded_programs(600) if "tm_tensor." not in program]
    assert [objection for objection in witness.objections(programs) if objection] == []
