"""Random networks give the same bits after shrinking, in less memory."""

from random import Random

import numpy as np
import pytest
from xdsl.pattern_rewriter import PatternRewriteWalker

from every_pass import compiled
from ir_text import read, write
from random_programs.networks import PLACES, network
from tool_paths import mlir_opt, needs_mlir
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.shrink_temporaries import ShrinkTemporaries

NETWORKS = [network(Random(seed).randrange) for seed in range(30)]


@pytest.mark.parametrize("seed", range(len(NETWORKS)))
def test_results_keep_their_bits(seed):
    report = check_buffers(NETWORKS[seed], "shrink-temporaries,bufferize{arena=true}")
    for before, after in zip(report.before.results, report.after.results, strict=True):
        np.testing.assert_array_equal(before, after)


@pytest.mark.parametrize("seed", range(90))
def test_the_real_peak_does_not_rise_beyond_alignment(seed):
    text = network(Random(seed).randrange, PLACES[seed % len(PLACES)])
    bufferize = "bufferize{arena=true donate=true}"
    plain = check_buffers(text, bufferize).after.peak
    assert check_buffers(text, f"shrink-temporaries,{bufferize}").after.peak <= plain + 64


def test_a_recursive_walk_ends_where_the_pass_does():
    for text in NETWORKS[:12]:
        module = read(text)
        PatternRewriteWalker(ShrinkTemporaries()).rewrite_module(module)
        assert write(module) == write(compiled(text, "shrink-temporaries"))


@needs_mlir
def test_most_get_strips_that_mlir_accepts():
    outputs = [write(compiled(text, "shrink-temporaries")) for text in NETWORKS]
    assert sum("scf.for" in output for output in outputs) > len(outputs) / 2
    mlir_opt("\n// -----\n".join(outputs), "--split-input-file")
