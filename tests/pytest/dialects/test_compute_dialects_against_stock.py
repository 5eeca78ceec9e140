"""linalg, vector, affine, arith, func and cf, compared with xDSL alone."""

import pytest

from ir_text import read, reprint_elsewhere, write

T, V = "tensor<4xf32>", "vector<4xf32>"
ARGUMENTS = (
    f"%c: i1, %i: index, %n: i32, %x: f32, %t: {T}, %v: {V}, %k: vector<4xi1>, %w: vector<4xi32>, "
    "%m: memref<4xf32>, %is: memref<4xindex>, %s: tensor<f32>, %a: tensor<1x1xf32>, "
    "%b: tensor<1x1xi8>, %p: tensor<1x1x1x1xf32>"
)
A, P = "%a : tensor<1x1xf32>", "%p : tensor<1x1x1x1xf32>"
SQUARES = f"ins(%a, %a : tensor<1x1xf32>, tensor<1x1xf32>) outs({A}) -> tensor<1x1xf32>"
WINDOWS = f"ins(%p, %a : tensor<1x1x1x1xf32>, tensor<1x1xf32>) outs({P}) -> tensor<1x1x1x1xf32>"
STEPS = "{dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}"
MAPS = ", ".join(f"affine_map<(d0, d1, d2) -> ({r})>" for r in ("d2, d0", "d2, d1", "d0, d1"))
EACH = '{indexing_maps = [affine_map<(d0) -> (d0)>], iterator_types = ["parallel"]'
MASKED = f": memref<4xf32>, vector<4xi1>, {V}"

# Each prints as it is written here, and only with its patch.
KEPT = [
    f"linalg.matmul indexing_maps = [{MAPS}] {SQUARES}",
    f"linalg.matmul ins(%b, %b : tensor<1x1xi8>, tensor<1x1xi8>) outs({A}) -> tensor<1x1xf32>",
    f"linalg.add {{note}} {SQUARES}",
    f"linalg.add ins(%t, %x : {T}, f32) outs(%t : {T}) -> {T}",
    f"linalg.pooling_nchw_max {WINDOWS}",
    "linalg.fill ins(%i : index) outs(%is : memref<4xindex>)",
    f"linalg.transpose ins(%t:{T}) outs(%t:{T}) permutation = [0] {{note}}",
    f"linalg.broadcast ins(%s:tensor<f32>) outs(%t:{T}) dimensions = [0] {{note}}",
    f"vector.transfer_read %t[%i], %x {{note}} : {T}, {V}",
    f"vector.transfer_write %v, %t[%i] {{note}} : {V}, {T}",
    "vector.create_mask %i : vector<i1>",
    f"vector.print %v : {V}",
    "affine.load %m[%i + symbol(%i)] : memref<4xf32>",
    "affine.store %x, %m[%i] {note} : memref<4xf32>",
    "affine.apply affine_map<(d0)[s0] -> ((d0 * s0))> (%i)[%i]",
    "affine.apply affine_map<(d0) -> (((d0 + 1) * 2))> (%i)",
    "affine.apply affine_map<(d0) -> (d0)> (%i) {note}",
    "affine.min affine_map<(d0) -> (d0, 4)> (%i) {note}",
    "arith.cmpi eq, %n, %n {note} : i32",
    f"arith.select %k, %v, %v : vector<4xi1>, {V}",
    "arith.index_cast %w : vector<4xi32> to vector<4xindex>",
    *(f"arith.{sign}itofp %w : vector<4xi32> to {V}" for sign in "su"),
    *(f"arith.fpto{sign}i %v : {V} to vector<4xi32>" for sign in "su"),
    *(f"arith.ext{sign}i %w : vector<4xi32> to vector<4xi64>" for sign in "su"),
    "arith.trunci %n overflow<nsw> : i32 to i8",
    "arith.extf %x fastmath<nnan> : f32 to f64",
    "arith.truncf %x upward : f32 to f16",
    *(f"arith.{name} %n, %n exact : i32" for name in ("divsi", "divui", "shrsi", "shrui")),
    "cf.cond_br %c weights([1, 2]), ^next, ^next\n  ^next:",
]
# Each with a part of how it prints.
REWRITTEN = [
    (
        f"linalg.generic {EACH}, note}} outs(%m : memref<4xf32>) "
        "{ ^bb0(%e: f32): linalg.yield %e : f32 }",
        "{note}",
    ),
    (
        f"linalg.reduce {{ arith.addf }} ins(%t : {T}) outs(%s : tensor<f32>) dimensions = [0]",
        "arith.addf",
    ),
    (f'"arith.cmpf"(%v, %v) <{{predicate = 1}}> : ({V}, {V}) -> vector<4xi1>', "arith.cmpf oeq"),
    (
        f'"vector.load"(%m, %i) <{{alignment = 4}}> : (memref<4xf32>, index) -> {V}',
        "{alignment = 4 : i64}",
    ),
    (
        f'"vector.store"(%v, %m, %i) <{{alignment = 4}}> : ({V}, memref<4xf32>, index) -> ()',
        "{alignment = 4 : i64}",
    ),
    (
        '"vector.maskedload"(%m, %i, %k, %v) <{alignment = 4}> '
        f": (memref<4xf32>, index, vector<4xi1>, {V}) -> {V}",
        "{alignment = 4 : i64}",
    ),
    (
        '"vector.maskedstore"(%m, %i, %k, %v) <{alignment = 4}> '
        f": (memref<4xf32>, index, vector<4xi1>, {V}) -> ()",
        "{alignment = 4 : i64}",
    ),
    (
        f"linalg.reduce ins(%t : {T}) outs(%s : tensor<f32>) dimensions = [0] "
        "(%e: f32, %f: f32) { %j = linalg.index 0 : index linalg.yield %e : f32 }",
        "linalg.index 0",
    ),
    ("affine.apply affine_map<(d0) -> (-(d0 + 1))> (%i)", "((d0 + 1) * -1)"),
    ("affine.if affine_set<(d0) : (d0 >= 0)>(%i) {}", "affine.if affine_set"),
    (
        'affine.parallel (%j) = (0) to (4) reduce ("addf") -> f32 { affine.yield %x : f32 }',
        "reduce",
    ),
    ("func.func private @g(i32 {a.b}) -> (i32 {a.c})", "@g(i32 {a.b}) -> (i32 {a.c})"),
    ('"func.call"() <{callee = @none, no_inline}> : () -> ()', "{no_inline}"),
]
# xDSL reads these, and must print them as before when the switch is on.
AS_BEFORE = [
    f"linalg.matmul {SQUARES}",
    f"linalg.add {SQUARES.replace(' ->', ' attrs = {note} ->')}",
    f"linalg.pooling_nchw_max {STEPS} {WINDOWS}",
    f"linalg.fill {{note}} ins(%x : f32) outs(%t : {T}) -> {T}",
    f"linalg.transpose ins(%t : {T}) outs(%t : {T}) permutation = [0]",
    f"linalg.reduce ins(%t : {T}) outs(%s : tensor<f32>) dimensions = [0] "
    "(%e: f32, %f: f32) { linalg.yield %e : f32 }",
    f"vector.transfer_read %t[%i], %x, %k {{in_bounds = [true]}} : {T}, {V}",
    f"vector.maskedstore %m[%i], %k, %v {{note}} {MASKED}",
    '"vector.print"(%x) : (f32) -> ()',
    "affine.load %m[(%i + 1) * 2 - %i floordiv 2] : memref<4xf32>",
    '"affine.load"(%m, %i) <{map = affine_map<()[s0] -> (s0)>}> : (memref<4xf32>, index) -> f32',
    '"affine.if"() <{condition = affine_set<() : (0 == 0)>}> ({affine.yield}, {}) : () -> ()',
    "arith.cmpf olt, %x, %x fastmath<nnan> : f32",
    "arith.select %c, %x, %x {note} : f32",
    "arith.truncf %x {note} : f32 to f16",
    "func.call @none() {note} : () -> ()",
    "func.func private @g(%e: i32) -> (i32, i32) attributes {note, no_inline}",
    "cf.cond_br %c, ^next, ^next {note}\n^next:",
]


def program(op: str) -> str:
    body = op if op.startswith("func.func") else f"func.func @f({ARGUMENTS}) {{\n{op}\nreturn\n}}"
    return f"func.func private @none()\n{body}"


PATCHED = [*zip(KEPT, KEPT, strict=True), *REWRITTEN]


@pytest.fixture(scope="module")
def stock_output():
    ops = [op for op, _ in PATCHED] + AS_BEFORE
    return dict(zip(ops, reprint_elsewhere([*map(program, ops)], completed=False), strict=True))


@pytest.mark.parametrize(("op", "expected"), PATCHED, ids=range(len(PATCHED)))
def test_only_the_patch_gives_the_right_text(op, expected, stock_output):
    assert expected in write(read(program(op)))
    assert expected not in (stock_output[op] or "")


def test_the_switch_keeps_what_stock_xdsl_prints(stock_output):
    ours = reprint_elsewhere([*map(program, AS_BEFORE)], completed=True, stock_syntax=True)
    for op, text in zip(AS_BEFORE, ours, strict=True):
        assert text is not None, op
        assert text == stock_output[op]
