"""The work of reading and verifying grows in proportion to the module."""

import subprocess
import sys
from pathlib import Path

import pytest
from xdsl.utils.exceptions import ParseError, VerifyException

from ir_text import read, same_imports


def calls(count: int) -> str:
    return "\n".join(
        f"func.func @f{i}() {{ func.call @f{count - 1}() : () -> ()\nreturn }}"
        for i in range(count)
    )


def blocks(count: int) -> str:
    branches = "".join(f"cf.br ^b{i}\n^b{i}:\n" for i in range(count))
    return f"func.func @f() {{\n{branches}return }}"


def growth(shape, completed: bool = True) -> float:
    """How many times as many Python calls it takes to verify a module four times as large."""
    counts = []
    for size in (50, 200):
        module, events = read(shape(size), completed), []
        sys.setprofile(lambda *event, events=events: events.append(None))
        module.verify()
        sys.setprofile(None)
        counts.append(len(events))
    return counts[1] / counts[0]


@pytest.mark.parametrize("shape", [calls, blocks])
def test_verifying_is_linear(shape):
    assert growth(shape) < 4.2


def test_stock_xdsl_still_needs_the_patch():
    program = f"from {Path(__file__).stem} import *\n"
    program += "print(min(growth(calls, False), growth(blocks, False)))"
    output = subprocess.check_output([sys.executable, "-c", program], env=same_imports())
    assert float(output) > 6


def test_no_answer_outlives_a_verification():
    module = read(calls(3))
    module.body.block.erase_op(module.ops.last)
    with pytest.raises(VerifyException, match="could not be found"):
        module.verify()


def test_a_value_is_out_of_scope_after_its_region():
    region = 'scf.execute_region { %x = "a.b"() : () -> i1\nscf.yield }\n'
    read(region + region)
    with pytest.raises(ParseError, match="used but not defined"):
        read(region + '"a.c"(%x) : (i1) -> ()')
