"""Coalescing keeps the meaning of random programs, and never adds a copy."""

import pytest

from coalescing_programs import Coalesce, program
from xdsl_bufferization.tools.check_buffers import check_buffers


@pytest.mark.parametrize("seed", range(40))
def test_random_program(seed: int):
    report = check_buffers(program(seed), Coalesce())
    assert report.after.copied <= report.before.copied
