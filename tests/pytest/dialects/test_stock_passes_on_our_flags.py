"""xDSL's own passes honour `scf.for unsigned` and `no_inline`, which only we let it read."""

# ruff: noqa: E501

import subprocess
import sys

import pytest
from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations

from every_pass import compiled
from ir_text import context, read, write
from xdsl_bufferization.ir.errors import BufferizationError

COUNT_TO_200 = """func.func @main(%start: i32) -> i32 {
  %lo = arith.constant 0 : i8
  %hi = arith.constant 200 : i8
  %step = arith.constant 1 : i8
  %one = arith.constant 1 : i32
  %n = scf.for unsigned %i = %lo to %hi step %step iter_args(%a = %start) -> (i32) : i8 {
    %b = arith.addi %a, %one : i32
    scf.yield %b : i32
  }
  return %n : i32
}"""


@pytest.mark.parametrize("passes", ["", "canonicalize", "scf-for-loop-unroll", "convert-scf-to-cf"])
def test_the_loop_still_counts_to_200(passes):
    interpreter = Interpreter(compiled(COUNT_TO_200, passes))
    register_implementations(interpreter, context())
    assert interpreter.call_op("main", (IntegerAttr(0, i32),)) == (IntegerAttr(200, i32),)


BOUNDS = (
    "%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%c4 = arith.constant 4 : index"
)
LOOP = "scf.for {} %i = %c0 to %c4 step %c1"


@pytest.mark.parametrize(
    ("passes", "body"),
    [
        ("scf-for-loop-range-folding", LOOP + '{{ %j = arith.addi %i, %c4 : index "a.b"(%j) : (index) -> () }}'),
        ("scf-for-loop-flatten", "scf.for %o = %c0 to %c4 step %c1 {{ " + LOOP + '{{ "a.b"() : () -> () }} }}'),
        ("scf-for-loop-flatten", LOOP + '{{ scf.for %o = %c0 to %c4 step %c1 {{ "a.b"() : () -> () }} }}'),
        (
            "loop-hoist-memref",
            LOOP + "{{ %v = memref.load %m[%c0] : memref<4xf32> %w = arith.negf %v : f32 "
            "memref.store %w, %m[%c0] : memref<4xf32> }}",
        ),
    ],
)  # fmt: skip
def test_an_optimization_changes_only_the_signed_loop(passes, body):
    for flag in ("", "unsigned"):
        text = f"func.func @f(%m: memref<4xf32>) {{\n{BOUNDS}\n{body.format(flag)}\nreturn\n}}"
        assert (write(compiled(text, passes)) == write(read(text))) == bool(flag)


@pytest.mark.parametrize("passes", ["convert-scf-to-riscv-scf", "convert-scf-to-x86-scf"])
def test_a_back_end_that_compares_signed_refuses(passes):
    with pytest.raises(BufferizationError, match=r"'scf\.for' in @main is unsigned"):
        compiled(COUNT_TO_200, passes)


@pytest.mark.parametrize("flag", ["", "no_inline"])
def test_canonicalize_keeps_a_region_that_is_not_to_be_inlined(flag):
    text = f'scf.execute_region {flag} {{ "a.b"() : () -> () scf.yield }}'
    assert ("execute_region" in write(compiled(text, "canonicalize"))) == bool(flag)


def test_the_generic_form_is_enough_in_a_fresh_process():
    command = [
        sys.executable,
        "-m",
        "xdsl.tools.xdsl_opt",
        "--disable-verify",
        "-p",
        "convert-scf-to-cf",
    ]
    text = write(read(COUNT_TO_200), generic=True)
    assert "cmpi ult" in subprocess.check_output(command, input=text, text=True)
