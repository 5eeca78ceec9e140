"""Each buffer is freed once, however the buffers of a program alias and whatever it frees."""

from dataclasses import dataclass
from random import Random

import pytest
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker

from deallocation_support import DYNAMIC, PIPELINE, LastStage
from ir_text import read
from ownership_programs import aliasing_program
from xdsl_bufferization.stages.ownership import shared_exits
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.bufferize import FreeBuffers
from xdsl_bufferization.transforms.ownership_based_buffer_deallocation import InsertDeallocations


@dataclass(frozen=True)
class ForgetSomeFrees(ModulePass):
    """Leaves a program that looks as if it were freed by hand, and badly."""

    name = "forget-some-frees"

    def apply(self, ctx, module):
        random = Random(0)
        for op in list(module.walk()):
            op.attributes.pop("ownership", None)
            if op.name == "memref.dealloc" and random.random() < 0.4:
                op.parent.erase_op(op)


PIPELINES = {
    "plain": [PIPELINE],
    "dynamic": [DYNAMIC],
    "as bufferize": [LastStage()],
    "step by step": "ownership-based-buffer-deallocation,buffer-deallocation-simplification,"
    "bufferization-lower-deallocations,convert-bufferization-to-memref",
    "again and again": [DYNAMIC, DYNAMIC, PIPELINE, PIPELINE],
    "partly freed": [PIPELINE, ForgetSomeFrees(), PIPELINE],
}


@pytest.mark.parametrize(("index", "name"), list(enumerate(PIPELINES)))
def test_no_fault_and_no_warning(index, name, capsys):
    for seed in range(6 * index, 6 * index + 6):
        assert check_buffers(aliasing_program(seed), PIPELINES[name], seed=seed).after.results
    assert capsys.readouterr().err == ""


def test_exits_that_share_their_frees(monkeypatch):
    monkeypatch.setattr(shared_exits, "_MANY_BUFFERS", 0)
    monkeypatch.setattr(shared_exits, "_MANY_EDGES", 0)
    for seed in (*range(100, 110), 333):
        assert check_buffers(aliasing_program(seed), [PIPELINE], seed=seed).after.results


@pytest.mark.parametrize(
    "pattern",
    [
        InsertDeallocations(),
        InsertDeallocations(lower=True),
        InsertDeallocations(private_function_dynamic_ownership=True),
        FreeBuffers(),
    ],
)
def test_the_pattern_finds_nothing_to_do_in_its_own_output(pattern):
    for seed in range(20):
        module = read(aliasing_program(seed))
        walker = PatternRewriteWalker(pattern, apply_recursively=False)
        walker.rewrite_module(module)
        assert not walker.rewrite_module(module), seed
