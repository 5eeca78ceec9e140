"""How a refusal or bad input reaches the user, from Python and from `xdsl-opt`."""

import subprocess
import sys

import pytest
from xdsl.dialects.func import ReturnOp
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern
from xdsl.transforms.dead_code_elimination import DeadCodeElimination
from xdsl.utils.exceptions import PassFailedException
from xdsl.xdsl_opt_main import xDSLOptMain

from ir_text import context, read
from xdsl_bufferization.dialects.validation import InputError, read_module
from xdsl_bufferization.ir.errors import BufferizationError

UNKNOWN_OP = """func.func @f(%t: tensor<4xf32>) {
  "my.op"(%t) : (tensor<4xf32>) -> ()
  return
}"""


def xdsl_opt(tmp_path, text, *flags):
    (path := tmp_path / "in.mlir").write_bytes(text if isinstance(text, bytes) else text.encode())
    xDSLOptMain(args=[str(path), *flags]).run()


def strict_context():
    ctx = context()
    ctx.allow_unregistered = False
    return ctx


class Refuse(RewritePattern):
    def match_and_rewrite(self, op, rewriter):
        raise BufferizationError.at(op, "is refused")


def test_a_refusal_from_a_pattern_is_an_ordinary_exception_without_the_module():
    with pytest.raises(PassFailedException, match="is refused") as caught:
        PatternRewriteWalker(Refuse()).rewrite_module(read(UNKNOWN_OP))
    assert not isinstance(caught.value, SystemExit)
    assert not hasattr(caught.value, "__notes__")


def test_a_refusal_escapes_the_control_characters_in_names():
    module = read(r'func.func @"f\1B[2J"() { "my.\07"() : () -> () loc("a\0Ab":1:2) return }')
    refusal = BufferizationError.at(module.ops.first.body.block.first_op, "is refused")
    assert str(refusal) == r"error: 'my.\x07' in @f\x1b[2J (a\nb:1:2) is refused"


@pytest.fixture
def ending(tmp_path, monkeypatch, capsys):
    """Gives what `xdsl-opt` prints as it ends, from the name of the file on."""
    monkeypatch.setattr(sys, "excepthook", lambda *_: print("Traceback", file=sys.stderr))

    def run(text, *flags):
        with pytest.raises(Exception) as caught:  # noqa: PT011
            xdsl_opt(tmp_path, text, *flags)
        sys.excepthook(caught.type, caught.value, caught.tb)
        return capsys.readouterr().err.replace(f"{tmp_path}/", "")

    return run


def test_xdsl_opt_ends_with_the_message_of_a_refusal(ending):
    said = ending(UNKNOWN_OP, "--allow-unregistered-dialect", "-p", "one-shot-bufferize")
    assert said.startswith("error: 'my.op' in @f")


def test_xdsl_opt_ends_with_the_message_of_a_wrong_option(ending):
    assert ending("", "-p", "bufferize{fast}").startswith("error: bufferize has no option 'fast'")


BAD_INPUTS = [
    ("module {}".encode("utf-16"), "in.mlir:1:1: this is not UTF-8", True),
    ("module {}\n// Größe".encode("latin-1"), "in.mlir:2:6: this is not UTF-8", True),
    (b"ML\xefR\x0dMLIR22", "in.mlir:1:3: this is not UTF-8", True),
    (b"module {\n  %0 = my.op 3\n}", "in.mlir:2:14: Operation my.op is not registered", True),
    (b"\n\x1b[2J", "in.mlir:2:1: Unexpected character: \\x1b", True),
    (b"\n arith.constant 300 : i8", "in.mlir:2:2: Integer value 300 is out of range", False),
    (b"%" + b"x" * 9000 + b" = arith.negf %" + b"y" * 9000 + b" : f32", "in.mlir:1:", True),
    (
        b"func.func @f(%x: f32) -> i32 {\n  return %x : f32\n}",
        "in.mlir:2:3: 'func.return' in @f is not valid: ",
        False,
    ),
    (
        b'func.func @f() {\n  "arith.constant"() : () -> f32\n  return\n}',
        "in.mlir:2:3: 'arith.constant' in @f is not valid: ",
        False,
    ),
]


@pytest.mark.parametrize(("text", "start", "converts"), BAD_INPUTS, ids=range(len(BAD_INPUTS)))
def test_bad_input_gets_one_short_message_with_its_place(text, start, converts, ending):
    said = ending(text)
    assert said.startswith(f"error: {start}")
    assert ("mlir-opt --mlir-print-op-generic" in said) == converts
    assert said.count("\n") == 1 + converts
    assert len(said) < 700
    with pytest.raises(InputError) as caught:
        read_module(strict_context(), text, "in.mlir")
    assert f"{caught.value}\n" == said


@pytest.mark.parametrize("bad", ["  arith.constant", "  func.return"])
def test_lines_are_counted_across_splits(bad, ending):
    assert ending(f"module {{}}\n// -----\n\n{bad}", "--split-input-file").startswith(
        "error: in.mlir:4:"
    )


def test_a_pass_that_leaves_invalid_ir_keeps_its_traceback(ending, monkeypatch):
    monkeypatch.setattr(
        DeadCodeElimination, "apply", lambda _, ctx, op: op.body.block.add_op(ReturnOp())
    )
    assert (
        ending(
            UNKNOWN_OP,
            "--allow-unregistered-dialect",
            "-p",
            "dce",
        )
        == "Traceback\n"
    )


def test_the_process_ends_with_status_1_and_no_traceback(tmp_path):
    command = [sys.executable, "-m", "xdsl.tools.xdsl_opt", tmp_path / "none.mlir"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (
        1,
        f"error: {command[-1]}: No such file or directory\n",
    )


def test_verify_diagnostics_prints_a_refusal_and_goes_on(tmp_path, capsys):
    flags = "--allow-unregistered-dialect", "--verify-diagnostics", "-p", "one-shot-bufferize"
    xdsl_opt(tmp_path, UNKNOWN_OP, *flags)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("error: 'my.op' in @f")
