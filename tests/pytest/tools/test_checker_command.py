"""`xdsl-check-buffers`: its arguments, exit statuses and limits."""

import subprocess
import sys
from pathlib import Path

import pytest

from xdsl_bufferization.checker import Fault, FaultKind
from xdsl_bufferization.tools.check_buffers import check_buffers, main

PROGRAM = """
func.func @main(%n: index, %flag: i1, %d: memref<?x?xf32>, %s: tensor<2xf32>) -> index {
  %m = memref.alloc(%n) : memref<?xi32>
  scf.if %flag {
    memref.dealloc %m : memref<?xi32>
  }
  %c1 = arith.constant 1 : index
  %columns = memref.dim %d, %c1 : memref<?x?xf32>
  func.return %columns : index
}
func.func @same(%t: tensor<8xf32>) -> tensor<8xf32> {
  func.return %t : tensor<8xf32>
}
func.func @forever() {
  cf.br ^again
^again:
  cf.br ^again
}
func.func @down(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %done = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %done -> (index) {
    scf.yield %c0 : index
  } else {
    %less = arith.subi %n, %c1 : index
    %below = func.call @down(%less) : (index) -> index
    %sum = arith.addi %below, %c1 : index
    scf.yield %sum : index
  }
  func.return %r : index
}
func.func @foreign() {
  "other.op"() : () -> ()
  func.return
}
"""
GOOD = "3, true, 4x8, _"


@pytest.fixture
def file(tmp_path: Path) -> str:
    (tmp_path / "program.mlir").write_text(PROGRAM)
    return str(tmp_path / "program.mlir")


def test_all_is_well(file: str, capsys: pytest.CaptureFixture[str]):
    assert main([file, "--args", GOOD, "-p", "cse"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"arguments: {GOOD}",
        "before: allocs=1 copied=0 peak=12",
        "after:  allocs=1 copied=0 peak=12",
        *[
            f"not reached: 'func.func' @{name} ({file}:{line}:1)"
            for name, line in (("same", 11), ("forever", 14), ("down", 19), ("foreign", 33))
        ],
        "ok: no faults, and the same results, in the code that was reached",
    ]


def test_the_installed_command_exits_with_1_on_a_fault(file: str):
    command = [Path(sys.executable).with_name("xdsl-check-buffers"), file]
    done = subprocess.run([*command, "--args", "3, false, 4x8, _"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("error: leak: ")
    assert "program.mlir:3:3" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "give its shape"),
        (["--args", "3, true"], "takes 4 arguments"),
        (["--args", "many, true, 4x8, _"], "'many' is not an integer"),
        (["--args", "3, 2, 4x8, _"], "2 does not fit"),
        (["--args", "3, true, 4, _"], "cannot have the shape 4"),
        (["--args", "3, true, -4x8, _"], "neither a shape"),
        (["--entry", "nothing"], "among @main, @same"),
        (["--entry", "foreign"], "register_op"),
        (["-p", "no-such-pass"], "no-such-pass"),
        (["-p", "cse{"], "cse{"),
        (["-p", "bufferize{no-such-option=1}"], "no-such-option"),
    ],
)
def test_wrong_call(file: str, flags: list[str], message: str, capsys: pytest.CaptureFixture[str]):
    assert main([file, *flags]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("content", [None, b"func.func @main(", b"\xff\xfe"])
def test_unreadable_file(tmp_path: Path, content: bytes | None):
    if content is not None:
        (tmp_path / "f.mlir").write_bytes(content)
    assert main([str(tmp_path / "f.mlir")]) == 2


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_it_reads_every_file_that_xdsl_opt_reads(tmp_path, capsys, encoding, line_end):
    lines = ["// ARGS: 3 -> 3", "// Größe", "func.func @main(%n: i8) -> i8 { return %n : i8 }"]
    (tmp_path / "f.mlir").write_bytes(line_end.join(lines).encode(encoding))
    assert main([str(tmp_path / "f.mlir")]) == 0
    assert capsys.readouterr().out.startswith("arguments: 3 -> 3\n")


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_another_encoding_is_named_as_the_cause(tmp_path, capsys, encoding):
    (tmp_path / "f.mlir").write_bytes("// Größe".encode(encoding))
    assert main([str(tmp_path / "f.mlir")]) == 2
    assert "is not UTF-8" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "way_out"),
    [
        (["--entry", "forever", "--max-steps", "1000"], "--max-steps"),
        (["--args", "1000000000000, true, 4x8, _"], "--max-bytes"),
        (["--args", "1, true, 1000000x1000000, _"], "--max-bytes"),
        (["--entry", "down", "--args", "-1", "--max-depth", "50"], "--max-depth"),
    ],
)
def test_limits_end_a_runaway_program(
    file: str, flags: list[str], way_out: str, capsys: pytest.CaptureFixture[str]
):
    assert main([file, *flags]) == 1
    assert way_out in capsys.readouterr().err


def test_a_limit_can_be_raised():
    with pytest.raises(Fault) as caught:
        check_buffers(PROGRAM, args=GOOD, max_steps=5)
    assert caught.value.kind is FaultKind.LIMIT
    assert check_buffers(PROGRAM, args=GOOD, max_steps=50).after.results == (8,)


def test_calls_nest_deeper_than_python_allows():
    assert check_buffers(PROGRAM, entry="down", args="5000").after.results == (5000,)


def test_comment_lines_give_the_entry_the_arguments_and_the_results():
    text = "\ufeff// ENTRY: down\r\n// ARGS: 2 -> 2\r\n// ARGS: 3\r\n" + PROGRAM
    report = check_buffers(text)
    assert [one.after.results for one in (report, *report.others)] == [(2,), (3,)]
    with pytest.raises(Fault, match="result 0 is 2, not 7"):
        check_buffers(text, args="2 -> 7")


def test_the_seed_chooses_the_inputs():
    def result(seed: int) -> list[float]:
        return check_buffers(PROGRAM, entry="same", seed=seed).after.results[0].tolist()

    assert result(1) == result(1) != result(2)
