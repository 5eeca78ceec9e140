"""`xdsl-bufferize` takes `mlir-opt`'s command lines, and leaves the caller's dialects alone."""

import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import NamedTuple

import pytest

from xdsl_bufferization.tools.bufferize_command import main

PROGRAM = """\
func.func @f(%x: f32, %i: index) -> f32 {
  %unused = arith.constant 7 : i32
  %t = tensor.from_elements %x, %x : tensor<2xf32>
  %v = tensor.extract %t[%i] : tensor<2xf32>
  func.return %v : f32
}
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*words: str, text: str | bytes = PROGRAM) -> Outcome:
        data = text.encode() if isinstance(text, str) else text
        monkeypatch.setattr(sys, "stdin", TextIOWrapper(BytesIO(data)))
        return Outcome(main(words), *capsys.readouterr())

    return run


def test_with_no_pass_it_bufferizes(run):
    status, out, err = run()
    assert (status, err) == (0, "")
    assert "memref.dealloc" in out
    assert "tensor" not in out


@pytest.mark.parametrize("pipeline", ["builtin.module()", ""])
def test_an_empty_pipeline_only_prints(run, pipeline):
    assert "tensor.from_elements" in run("-p", pipeline).out


@pytest.mark.parametrize(
    "words",
    [
        ["--one-shot-bufferize=buffer-alignment=32 allow-unknown-ops", "--canonicalize"],
        ["-one-shot-bufferize={buffer-alignment=32}", "-canonicalize=top-down=false", "-"],
        ["-p", "one-shot-bufferize{buffer-alignment=32},canonicalize"],
        ["-p=builtin.module(one-shot-bufferize{buffer-alignment=32},func.func(canonicalize))"],
        ["-pass-pipeline", "any(one-shot-bufferize{buffer-alignment='32'},any(canonicalize{}))"],
        [
            "--pass-pipeline= builtin.module (\n one-shot-bufferize { buffer-alignment=32  "
            'analysis-heuristic="top-down" no-analysis-func-filter={a, b} } ,\n func.func( '
            "canonicalize{  max-iterations=10 max-num-rewrites=-1 region-simplify=normal} ) )\n"
        ],
    ],
)
def test_each_way_to_name_passes(run, words):
    status, out, err = run(*words, "--mlir-print-local-scope")
    assert (status, err) == (0, "")
    assert "alignment = 32" in out
    assert "%unused" not in out


def test_a_pass_whose_name_starts_with_a_short_flag(run):
    assert "memref.alloca" in run("-one-shot-bufferize", "-promote-buffers-to-stack").out


def test_a_nested_module_pipeline_leaves_the_outer_functions(run):
    text = f"{PROGRAM}\nmodule @inner {{\n{PROGRAM}}}"
    out = run("-p", "builtin.module(builtin.module(bufferize))", text=text).out
    outer, inner = out.split("@inner")
    assert "tensor" in outer
    assert "memref.alloc" in inner
    assert "tensor" not in inner


def test_files_give_what_the_streams_give(run):
    Path("in.txt").write_bytes(b"\xef\xbb\xbf" + PROGRAM.replace("\n", "\r\n").encode())
    assert run("in.txt", "-o", "out.mlir", text="") == (0, "", "")
    assert Path("out.mlir").read_text() == run().out


def test_generic_form_and_locations(run):
    out = run("--mlir-print-op-generic", "-mlir-print-debuginfo").out
    assert '"memref.load"' in out
    assert 'loc("<stdin>":4:3)' in out
    assert run("--mlir-print-op-generic=false") == run()


def test_a_split_file_goes_on_after_a_bad_part(run):
    text = f"{PROGRAM}// -----\n\nfunc.func 3\n// -----\n{PROGRAM}"
    status, out, err = run("--split-input-file", text=text)
    assert status == 1
    assert err.startswith("error: <stdin>:9:")
    assert out.split("// -----\n") == [run().out, "", run().out]
    assert run("--split-input-file", "-o", "out.mlir", text=text).status == 1
    assert not Path("out.mlir").exists()


def test_report_picture_version_and_help(run):
    assert "peak: 8 bytes" in run("-t", "buffer-report").out
    assert "<svg" in run("--target=buffer-timeline").out
    assert run("--version").out.startswith("xdsl-bufferize 0.")
    assert "one-shot-bufferize" in run("--help").out


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        (["--convert-linalg-to-loops"], PROGRAM, "no pass or flag 'convert-linalg-to-loops'"),
        (["-p", "builtin.module(buferize)"], PROGRAM, "Did you mean 'bufferize'?"),
        (["-p", "builtin.module(cse"], PROGRAM, "expected ',' or ')'"),
        (["-p", "cse{a"], PROGRAM, "expected an option or '}'"),
        (["-p", "cse,"], PROGRAM, "expected the name of a pass"),
        (["-p", "cse)"], PROGRAM, "expected nothing more"),
        (["-p", "any(" * 500], PROGRAM, "nests more than"),
        (["-p", "builtin.module(gpu.module(cse))"], PROGRAM, "nested under 'gpu.module'"),
        (["--bufferize=arena=maybe"], PROGRAM, "option 'arena'"),
        (["--cse=deep"], PROGRAM, "wrong options for cse"),
        (["--cse", "-p", "cse"], PROGRAM, "not both"),
        (["-p"], PROGRAM, "needs a value"),
        (["-t", "riscv-asm"], PROGRAM, "no target 'riscv-asm'"),
        (["-t", "buffer-report{"], PROGRAM, "no target"),
        (["a.mlir", "b.mlir"], PROGRAM, "one input file"),
        (["missing.mlir"], PROGRAM, "missing.mlir: No such file"),
        (["--models", "missing.py"], PROGRAM, "missing.py"),
        (["--transform-interpreter"], PROGRAM, "no transform.named_sequence @__transform_main"),
        ([], "func.func @f(", "<stdin>:1:"),
        ([], b"ML\xefR\x0d", "not UTF-8"),
        ([], "func.func @f() -> f32 {\n  return\n}", "<stdin>:2:3"),
        ([], '"own.op"() : () -> ()', "--allow-unregistered-dialect"),
        ([], "func.func private @f(!own.type)", "--allow-unregistered-dialect"),
        (["--allow-unregistered-dialect"], "own.op 1", "custom syntax of 'own.op'"),
        ([], '%0 = "test.op"() : () -> tensor<2xf32>', "has no model"),
    ],
)
def test_one_short_message_and_no_output_file(run, words, text, message):
    status, out, err = run("-o", "out.mlir", *words, text=text)
    assert (status, out) == (1, "")
    assert err.startswith("error: ")
    assert message in err
    assert len(err.splitlines()) <= 2
    assert not Path("out.mlir").exists()


def test_an_output_file_that_cannot_be_made(run):
    status, _, err = run("-o", "nowhere/out.mlir")
    assert (status, err) == (1, "error: nowhere/out.mlir: No such file or directory\n")


@pytest.mark.parametrize(
    "line",
    [
        # xDSL has each of these names, with other operands or parameters.
        '%0 = "stencil.apply"() <{k = #stencil.index<"a",  {b}>}> : () -> !stencil.temp<q>',
        '%0 = "accfg.setup"() {k = #accfg.effects<[1, 2]>} : () -> memref<2x!llvm.ptr<i8>>',
        '"csl.func"() {k = #csl<ptr_kind few>, m = #own<"text">} : () -> ()',
        '%0 = "vector.extractelement"() : () -> memref<4xi8, #own.space<(d0) -> (d0)>>',
        '%0 = "snax.alloc"() {k = #snax.list<>} : () -> memref<4xi8, #tsl.tsl<[4] -> (1)>, "L1">',
    ],
)
def test_the_callers_dialects_come_back_as_they_went(run, line):
    words = ["-p", "builtin.module(bufferize,cse,canonicalize)", "--allow-unregistered-dialect"]
    assert run(*words, text=line).out.split("\n")[1].strip() == line


def test_a_call_within_the_callers_op_is_bufferized(run):
    text = f"""{PROGRAM}
        func.func @g(%x: f32, %i: index) {{
          "quantum.adjoint"() ({{
            %y = func.call @f(%x, %i) : (f32, index) -> f32
            "quantum.yield"(%y) : (f32) -> ()
          }}) : () -> ()
          return
        }}"""
    status, out, _ = run("--allow-unregistered-dialect", text=text)
    assert (status, "tensor" in out) == (0, False)


def test_canonicalize_leaves_the_callers_ops_in_their_loop(run):
    text = """
        func.func @f(%start: index, %end: index, %step: index) {
          scf.for %i = %start to %end step %step {
            "accfg.tick"() : () -> ()
          }
          return
        }"""
    out = run("--canonicalize", text=text).out
    assert out.index("scf.for") < out.index("accfg.tick")


def test_dialects_that_xdsl_lacks_and_we_add_are_read(run):
    assert "index.constant 3" in run("-p", "", text="%0 = index.constant 3").out


def test_custom_syntax_of_xdsls_other_dialects_is_read(run):
    text = "func.func private @g(!llvm.ptr)\nllvm.func @h(%p: !llvm.ptr) {\n  llvm.return\n}"
    assert "llvm.func @h(%p: !llvm.ptr)" in run(text=text).out


def test_models_come_from_a_file(run):
    Path("models.py").write_text(
        "from xdsl_bufferization.interfaces import DestinationModel, register_model\n"
        "register_model('only_here.scale', DestinationModel())\n"
    )
    text = """
        func.func @f() -> tensor<4xf32> {
          %e = tensor.empty() : tensor<4xf32>
          %r = "only_here.scale"(%e) <{by = #only_here.k<2>}> : (tensor<4xf32>) -> tensor<4xf32>
          return %r : tensor<4xf32>
        }"""
    out = run("--allow-unregistered-dialect", "--models", "models.py", text=text).out
    assert '"only_here.scale"(%e) <{by = #only_here.k<2>}> : (memref<4xf32>) -> ()' in out


def test_a_fault_in_the_models_names_its_line(run):
    Path("models.py").write_text("\nimport the_hosts_package\n")
    status, _, err = run("--models=models.py")
    assert status == 1
    assert err == "error: models.py:2: ModuleNotFoundError: No module named 'the_hosts_package'\n"


def test_a_fault_in_a_method_of_a_model_names_its_line(run):
    Path("models.py").write_text(
        "from xdsl_bufferization.interfaces import NewTensorModel, register_model\n"
        "class Faulty(NewTensorModel):\n"
        "    def write(self, op, operands, buffer, builder):\n"
        "        op.properties['nope']\n"
        "register_model('own.faulty', Faulty())\n"
    )
    text = 'func.func @f() -> tensor<2xf32> {\n%r = "own.faulty"() : () -> tensor<2xf32>\n'
    text += "return %r : tensor<2xf32> }"
    outcome = run("--allow-unregistered-dialect", "--models=models.py", text=text)
    assert outcome == (1, "", "error: models.py:4: KeyError: 'nope'\n")


@pytest.mark.parametrize("text", ["", "// nothing\n", "#alias = 1\n"])
def test_input_with_no_op_is_an_empty_module(run, text):
    assert run(text=text) == run(text="module {}")
    status, out, _ = run("--split-input-file", text=f"{text}// -----\n{PROGRAM}// -----\n{text}")
    assert (status, out.count("builtin.module")) == (0, 3)
