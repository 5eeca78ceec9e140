"""`canonicalize` folds a `to_buffer` of a `to_tensor` only where nothing can tell."""

import pytest
from xdsl.transforms.canonicalize import CanonicalizePass

from every_pass import compiled
from ir_text import write
from xdsl_bufferization.tools.check_buffers import check_buffers

M = "memref<4xf32>"
ANY_LAYOUT = "memref<4xf32, strided<[?], offset: ?>>"
LOAD = f"%v = memref.load %b[%c0] : {M}"
STORE = f"memref.store %x, %m[%c0] : {M}"
LOOP = "scf.for %i = %c0 to %c2 step %c1"


def to_tensor(marks: str = "") -> str:
    return f"%t = bufferization.to_tensor %m {marks} : {M} to tensor<4xf32>"


def to_buffer(marks: str = "", type: str = M) -> str:
    return f"%b = bufferization.to_buffer %t {marks} : tensor<4xf32> to {type}"


def program(*lines: str) -> str:
    body = "\n".join(lines)
    return f"""
        func.func private @change(%m: {M}, %x: f32) {{
          %c0 = arith.constant 0 : index
          {STORE}
          return
        }}
        func.func @main(%m: {M}, %other: {M}, %x: f32, %c: i1) -> f32 {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c2 = arith.constant 2 : index
          %local = memref.alloca() : {M}
          {body}
          return %v : f32
        }}"""


def canonical(text: str) -> str:
    return write(compiled(text, CanonicalizePass()))


FOLDED = {
    "a load": [to_tensor(), to_buffer(), LOAD],
    "a store after the last use": [to_tensor(), to_buffer("read_only"), LOAD, STORE],
    "a store to a new buffer": [to_tensor(), STORE.replace("%m", "%local"), to_buffer(), LOAD],
    "a copy to a new buffer": [
        to_tensor(),
        to_buffer("read_only"),
        f"memref.copy %b, %local : {M} to {M}",
        LOAD.replace("%b", "%local"),
    ],
    "any layout": [to_tensor(), to_buffer(type=ANY_LAYOUT), LOAD.replace(M, ANY_LAYOUT)],
    "a buffer that was given up": [
        to_tensor("restrict writable"),
        to_buffer(),
        STORE.replace("%m", "%b"),
        LOAD,
    ],
}
KEPT = {
    "a store in between": [to_tensor("restrict"), STORE, to_buffer("read_only"), LOAD],
    "a store before the use": [to_tensor("restrict"), to_buffer("read_only"), STORE, LOAD],
    "a store to what may be the same": [
        to_tensor(),
        STORE.replace("%m", "%other"),
        to_buffer(),
        LOAD,
    ],
    "a call in between": [
        to_tensor("restrict"),
        f"func.call @change(%m, %x) : ({M}, f32) -> ()",
        to_buffer("read_only"),
        LOAD,
    ],
    "a store in the iteration before": [
        to_tensor(),
        f"%v = {LOOP} iter_args(%unused = %x) -> f32 {{",
        to_buffer("read_only"),
        LOAD.replace("%v", "%w"),
        STORE,
        "scf.yield %w : f32 }",
    ],
    "a store to the result": [to_tensor(), to_buffer(), STORE.replace("%m", "%b"), LOAD],
    "a store before the use of a view": [
        to_tensor(),
        to_buffer("read_only"),
        f"%view = memref.cast %b : {M} to {ANY_LAYOUT}",
        STORE,
        f"%v = memref.load %view[%c0] : {ANY_LAYOUT}",
    ],
    "a result that leaves its block": [
        f"%r = scf.if %c -> {M} {{",
        to_tensor(),
        to_buffer("read_only"),
        f"scf.yield %b : {M} }} else {{ scf.yield %other : {M} }}",
        STORE,
        LOAD.replace("%b", "%r"),
    ],
    "a writable tensor that is updated": [
        to_tensor("restrict writable"),
        to_buffer("read_only"),
        "%u = tensor.insert %x into %t[%c0] : tensor<4xf32>",
        LOAD.replace("%v", "%old"),
        "%new = tensor.extract %u[%c1] : tensor<4xf32>",
        "%v = arith.addf %old, %new : f32",
    ],
}


@pytest.mark.parametrize("name", FOLDED)
def test_the_pair_goes(name):
    assert "bufferization." not in canonical(program(*FOLDED[name]))
    check_buffers(program(*FOLDED[name]), "canonicalize", args="_, _, 7.0, true")


@pytest.mark.parametrize("name", KEPT)
def test_the_pair_stays(name):
    assert "to_buffer" in canonical(program(*KEPT[name]))


@pytest.mark.parametrize(
    ("marks", "after", "folds"),
    [("restrict", "", True), ("", "", False), ("restrict", STORE, False)],
)
def test_an_unknown_op_may_use_the_buffer_until_the_block_ends(marks, after, folds):
    use = f'%v = "own.op"(%b) : ({M}) -> f32'
    text = canonical(program(to_tensor(marks), to_buffer("read_only"), use, after))
    assert ("to_buffer" not in text) == folds


def test_unused_ones_are_erased():
    lines = [to_tensor("writable"), STORE, to_buffer(), LOAD.replace("%b", "%m")]
    assert "bufferization." not in canonical(program(*lines))
