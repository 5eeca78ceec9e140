"""`lower-buffer-ops` keeps what a program means, and leaves what xDSL's back ends can take."""

import re

import pytest
from xdsl.interpreter import Interpreter
from xdsl.interpreters import register_implementations
from xdsl.pattern_rewriter import GreedyRewritePatternApplier, PatternRewriteWalker

from every_pass import compiled
from ir_text import context, read, write
from xdsl_bufferization.ir.errors import BufferizationError
from xdsl_bufferization.tools.check_buffers import check_buffers
from xdsl_bufferization.transforms.lower_buffer_ops import LowerBufferOpsPass

PLAIN_OPS = {"alloc", "dealloc", "global", "get_global", "load", "store"}
GRID = "memref<4x6xf64>"
ANY_ROW = "memref<?xf64, strided<[?], offset: ?>>"
ROW = "memref<6xf64, strided<[1], offset: ?>>"


def main(body: str, before: str = "") -> str:
    """`%m[i, j]` holds `10 * i + j`, so `%v`, the result, tells which element was read."""
    rows = [[10.0 * i + j for j in range(6)] for i in range(4)]
    constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in range(4))
    return f"""
        memref.global "private" constant @grid : {GRID} = dense<{rows}>
        {before}
        func.func @main() -> f64 {{
          {constants}
          %one = arith.subi %c3, %c2 : index
          %two = arith.addi %one, %one : index
          %true = arith.cmpi slt, %one, %two : index
          %grid = memref.get_global @grid : {GRID}
          %m = memref.alloc() : {GRID}
          memref.copy %grid, %m : {GRID} to {GRID}
          {body}
          memref.dealloc %m : {GRID}
          return %v : f64
        }}"""


def row(name: str, number: str, of: str = "%m") -> str:
    return f"%{name} = memref.subview {of}[{number}, 0] [1, 6] [1, 1] : {GRID} to {ROW}\n"


PROGRAMS = {
    "a strided slice of a slice": (
        35,
        f"""%a = memref.subview %m[%one, 1] [3, 3] [1, 2]
                : {GRID} to memref<3x3xf64, strided<[6, 2], offset: ?>>
            %b = memref.subview %a[0, 2] [2, 1] [2, 1] : memref<3x3xf64, strided<[6, 2], offset: ?>>
                to memref<2xf64, strided<[12], offset: ?>>
            %v = memref.load %b[%one] : memref<2xf64, strided<[12], offset: ?>>""",
    ),
    "a transpose": (
        13,
        f"""%t = memref.transpose %m (i, j) -> (j, i) : {GRID} to memref<6x4xf64, strided<[1, 6]>>
            %v = memref.load %t[%c3, %one] : memref<6x4xf64, strided<[1, 6]>>""",
    ),
    "reshapes of a constant": (
        31,
        f"""%f = memref.collapse_shape %grid [[0, 1]] : {GRID} into memref<24xf64>
            %e = memref.expand_shape %f [[0, 1]] output_shape [3, 8]
                : memref<24xf64> into memref<3x8xf64>
            %v = memref.load %e[%two, %c3] : memref<3x8xf64>""",
    ),
    "a store through a reinterpret_cast": (
        20,
        f"""%r = memref.reinterpret_cast %m to offset: [2], sizes: [2, 2], strides: [5, 1]
                : {GRID} to memref<2x2xf64, strided<[5, 1], offset: 2>>
            %x = memref.load %m[%two, %c0] : {GRID}
            memref.store %x, %r[%one, %one] : memref<2x2xf64, strided<[5, 1], offset: 2>>
            %v = memref.load %m[%one, %two] : {GRID}""",
    ),
    "a size of a view": (
        12,
        f"""%s = memref.subview %m[0, 0] [1, %two] [1, 1]
                : {GRID} to memref<1x?xf64, strided<[6, 1]>>
            %n = memref.dim %s, %one : memref<1x?xf64, strided<[6, 1]>>
            %v = memref.load %m[%c1, %n] : {GRID}""",
    ),
    "parts of an arena": (
        22,
        f"""%arena = memref.alloc() {{alignment = 64}} : memref<112xi8>
            %c64 = arith.constant 64 : index
            %a = memref.view %arena[%c0][] : memref<112xi8> to memref<6xf64>
            %b = memref.view %arena[%c64][] : memref<112xi8> to memref<6xf64>
            {row("r1", "%one")} {row("r2", "%two")}
            memref.copy %r2, %b : {ROW} to memref<6xf64>
            memref.copy %r1, %a : {ROW} to memref<6xf64>
            %c = memref.reinterpret_cast %b to offset: [0], sizes: [3, 2], strides: [2, 1]
                : memref<6xf64> to memref<3x2xf64>
            %v = memref.load %c[%one, %c0] : memref<3x2xf64>
            memref.dealloc %arena : memref<112xi8>""",
    ),
    "views that a loop swaps": (
        23,
        f"""{row("a", "%one")} {row("b", "%two")}
            %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%p = %a, %q = %b) -> ({ROW}, {ROW}) {{
              scf.yield %q, %p : {ROW}, {ROW}
            }}
            %v = memref.load %r#0[%c3] : {ROW}""",
    ),
    "a choice between a view and a smaller buffer": (
        21,
        f"""%small = memref.alloc() : memref<6xf64>
            %a = memref.cast %small : memref<6xf64> to {ROW}
            {row("b", "%two")}
            %r = arith.select %true, %b, %a : {ROW}
            %v = memref.load %r[%c1] : {ROW}
            memref.dealloc %small : memref<6xf64>""",
    ),
    "a column through a private function": (
        32,
        f"""%s = memref.subview %m[0, 2] [4, 1] [1, 1]
                : {GRID} to memref<4xf64, strided<[6], offset: 2>>
            %any = memref.cast %s : memref<4xf64, strided<[6], offset: 2>> to {ANY_ROW}
            %r = func.call @last(%any) : ({ANY_ROW}) -> {ANY_ROW}
            %v = memref.load %r[%c0] : {ANY_ROW}""",
        f"""func.func private @last(%b: {ANY_ROW} {{own.mark}}) -> {ANY_ROW} {{
              %c0 = arith.constant 0 : index
              %c1 = arith.constant 1 : index
              %n = memref.dim %b, %c0 : {ANY_ROW}
              %i = arith.subi %n, %c1 : index
              %r = memref.subview %b[%i] [%c1] [1] : {ANY_ROW} to {ANY_ROW}
              return %r : {ANY_ROW}
            }}""",
    ),
    "the metadata of a view": (
        20,
        f"""{row("r", "%two")}
            %base, %offset, %size, %stride = memref.extract_strided_metadata %r
                : {ROW} -> memref<f64>, index, index, index
            %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [6], strides: [1]
                : memref<f64> to {ROW}
            %v = memref.load %again[%c0] : {ROW}""",
    ),
}


def memref_ops(module) -> set[str]:
    return {op.name[len("memref.") :] for op in module.walk() if op.name.startswith("memref.")}


def interpreted(module) -> float:
    interpreter = Interpreter(module)
    register_implementations(interpreter, context())
    (result,) = interpreter.call_op("main", ())
    return result.value.data


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_interpreter_gets_the_value_and_riscv_keeps_no_memref_op(name):
    expected, *parts = PROGRAMS[name]
    check_buffers(main(*parts), "lower-buffer-ops")
    module = compiled(main(*parts), "lower-buffer-ops")
    assert memref_ops(module) <= PLAIN_OPS
    assert interpreted(module) == expected
    assert memref_ops(compiled(module, "convert-memref-to-riscv")) == set()


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("walk_reverse", [False, True])
def test_the_patterns_in_one_walk_do_the_work_of_the_pass(name, walk_reverse):
    expected, *parts = PROGRAMS[name]
    module = read(main(*parts))
    patterns = GreedyRewritePatternApplier(list(LowerBufferOpsPass().patterns()), dce_enabled=False)
    PatternRewriteWalker(patterns, walk_reverse=walk_reverse).rewrite_module(module)
    module.verify()
    assert memref_ops(module) <= PLAIN_OPS
    assert interpreted(module) == expected
    assert write(compiled(module.clone(), "lower-buffer-ops")) == write(module)


LAYERS = """
func.func @main() -> f64 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f64
  %x = arith.constant dense<1.0> : tensor<2x2xf64>
  %w1 = arith.constant dense<1.0> : tensor<2x4xf64>
  %w2 = arith.constant dense<2.0> : tensor<4x6xf64>
  %w3 = arith.constant dense<1.0> : tensor<6x3xf64>
LAYER(%a, %x, %w1, 2, 4)
LAYER(%b, %a, %w2, 4, 6)
LAYER(%c, %b, %w3, 6, 3)
  %r = tensor.extract %c[%c0, %c0] : tensor<2x3xf64>
  return %r : f64
}"""
LAYER = r"""
  \1e = tensor.empty() : tensor<2x\5xf64>
  \1z = linalg.fill ins(%zero : f64) outs(\1e : tensor<2x\5xf64>) -> tensor<2x\5xf64>
  \1 = linalg.matmul ins(\2, \3 : tensor<2x\4xf64>, tensor<\4x\5xf64>)
                     outs(\1z : tensor<2x\5xf64>) -> tensor<2x\5xf64>"""


@pytest.mark.parametrize(
    "passes", ["bufferize", "bufferize{arena}", "bufferize{arena},elevate-allocs-to-globals"]
)
def test_what_bufferize_makes_runs(passes):
    text = re.sub(r"LAYER\((.*), (.*), (.*), (.*), (.*)\)", LAYER, LAYERS)
    loops = "linalg-generalize-named-ops,convert-linalg-to-loops"
    module = compiled(text, passes, loops, "lower-buffer-ops")
    assert "arith.divsi" not in write(module)
    assert interpreted(module) == 96
    assert memref_ops(compiled(module, "convert-memref-to-riscv")) == set()


def test_a_reshaped_result_keeps_its_type():
    text = f"""
        func.func @main(%in: {GRID}) -> memref<24xf64> {{
          %m = memref.alloc() : {GRID}
          memref.copy %in, %m : {GRID} to {GRID}
          %f = memref.collapse_shape %m [[0, 1]] : {GRID} into memref<24xf64>
          return %f : memref<24xf64>
        }}"""
    check_buffers(text, "lower-buffer-ops")
    assert "%m = memref.alloc() : memref<24xf64>" in write(compiled(text, "lower-buffer-ops"))


def test_a_dynamic_arena_and_branches():
    text = """
        func.func @main(%n: index, %c: i1, %in: memref<?xf32>, %out: memref<?xf32>) {
          %c0 = arith.constant 0 : index
          %c4 = arith.constant 4 : index
          %half = arith.muli %n, %c4 : index
          %all = arith.addi %half, %half : index
          %arena = memref.alloc(%all) : memref<?xi8>
          %a = memref.view %arena[%c0][%n] : memref<?xi8> to memref<?xf32>
          %b = memref.view %arena[%half][%n] : memref<?xi8> to memref<?xf32>
          memref.copy %out, %a : memref<?xf32> to memref<?xf32>
          memref.copy %in, %b : memref<?xf32> to memref<?xf32>
          cf.cond_br %c, ^join(%a : memref<?xf32>), ^join(%b : memref<?xf32>)
        ^join(%chosen: memref<?xf32>):
          memref.copy %chosen, %out : memref<?xf32> to memref<?xf32>
          memref.dealloc %arena : memref<?xi8>
          return
        }"""
    check_buffers(text, "lower-buffer-ops", args=["3, true, 3, 3", "3, false, 3, 3"])
    assert "xi8" not in write(compiled(text, "lower-buffer-ops"))


def test_globals_get_plain_initial_values():
    text = """
        memref.global "private" @blank : memref<2xi32> = uninitialized
        memref.global "private" @weights : memref<2xi32> = dense_resource<lowered_pair>
        memref.global "private" @elsewhere : memref<2xi32>
        {-# dialect_resources: { builtin: { lowered_pair: "0x040000000700000009000000" } } #-}"""
    printed = write(compiled(text, "lower-buffer-ops"))
    assert "@blank : memref<2xi32> = dense<0>" in printed
    assert "@weights : memref<2xi32> = dense<[7, 9]>" in printed
    assert "@elsewhere : memref<2xi32>\n" in printed


def test_a_global_that_another_function_uses_keeps_its_type():
    reader = f"""
        func.func @NAME(%i: index) -> f64 {{
          %g = memref.get_global @state : {GRID}
          %f = memref.collapse_shape %g [[0, 1]] : {GRID} into memref<24xf64>
          %v = memref.load %f[%i] : memref<24xf64>
          return %v : f64
        }}"""
    text = f'memref.global "private" @state : {GRID} = uninitialized'
    text += reader.replace("NAME", "f") + reader.replace("NAME", "g")
    assert "24xf64" not in write(compiled(text, "lower-buffer-ops"))


VIEW = "%a = memref.view %bytes[%c{}][] : memref<16xi8> to memref<1x{}>\n"
BYTES = "%bytes = memref.alloca() : memref<16xi8>\n"
LOAD = "%v = memref.load %a[%c0] : memref<1xf64>\n"
REFUSED = {
    "takes as i32 the memory that is also used as f64": main(
        BYTES
        + VIEW.format(0, "f64")
        + LOAD
        + VIEW.format(0, "i32").replace("%a", "%b")
        + "%w = arith.constant 1 : i32\nmemref.store %w, %b[%c0] : memref<1xi32>\n"
        + LOAD.replace("%v", "%again")
        + "\nmemref.store %again, %a[%c0] : memref<1xf64>"
    ),
    "starts at byte 3": main(BYTES + VIEW.format(3, "f64") + LOAD),
    "'own.sum' in @main takes a view. Lower it": main(
        row("r", "%one") + f'%v = "own.sum"(%r) : ({ROW}) -> f64'
    ),
    "'func.call' in @main takes a view": main(
        row("r", "%one") + f"%v = func.call @extern(%r) : ({ROW}) -> f64",
        f"func.func private @extern({ROW}) -> f64",
    ),
    "the buffer may be larger": f"""
        func.func @f() -> memref<4xf64> {{
          %m = memref.alloc() : {GRID}
          %r = memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [1]
              : {GRID} to memref<4xf64>
          return %r : memref<4xf64>
        }}""",
    "Give that buffer the identity layout": """
        func.func @f(%m: memref<2x2xf64, strided<[2, 1], offset: ?>>, %i: index) -> f64 {
          %f = memref.collapse_shape %m [[0, 1]] : memref<2x2xf64, strided<[2, 1], offset: ?>>
              into memref<4xf64, strided<[1], offset: ?>>
          %v = memref.load %f[%i] : memref<4xf64, strided<[1], offset: ?>>
          return %v : f64
        }""",
    "unknown rank": """
        func.func @f(%a: memref<*xf64>, %b: memref<*xf64>) {
          memref.copy %a, %b : memref<*xf64> to memref<*xf64>
          return
        }""",
    "dense_resource<absent>": 'memref.global "private" @w : memref<2xi32> = dense_resource<absent>',
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_says_why_and_changes_nothing(message):
    module = read(REFUSED[message])
    before = write(module)
    with pytest.raises(BufferizationError, match=re.escape(message)):
        compiled(module, "lower-buffer-ops")
    assert write(module) == before
