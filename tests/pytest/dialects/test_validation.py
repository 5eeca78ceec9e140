"""Input that xDSL verifies and MLIR rejects is refused, and input that MLIR takes is not."""

# ruff: noqa: E501

import random

import pytest

from ir_text import context, dialect_samples, read
from op_mutants import can_stand_alone, mlir_errors, mutant
from tool_paths import needs_mlir
from xdsl_bufferization.dialects.validation import InputError, read_module, refuse_invalid

ARGUMENTS = (
    "%c: i1, %i: index, %x: f32, %t: tensor<4xf32>, %g: tensor<4x8xf32>, %d: tensor<?x8xf32>, "
    "%m: memref<4x8xf32>, %unit: memref<4xf32, strided<[1]>>, %gaps: memref<2x2xf32, strided<[8, 1]>>, "
    "%tiled: memref<4xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>>, "
    "%mapped: memref<4xf32, affine_map<(i)[s] -> (i * 2 + s)>>"
)
UNIT, GAPS = "memref<4xf32, strided<[1]>>", "memref<2x2xf32, strided<[8, 1]>>"
PAD = "{ ^bb0(%j: index): tensor.yield %x : f32 }"

# Each pair is an op that is valid, and a change that makes it invalid, with a part of the message.
CASES = [
    ("tensor.insert_slice %t into %g[1, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<4x8xf32>", ("[1, 4]", "[1, 8]", "sizes of the slice")),
    ("tensor.extract_slice %t[1] [2] [2] : tensor<4xf32> to tensor<2xf32>", ("%t[1]", "%t[2]", "out of bounds")),
    ("tensor.extract_slice %t[1] [%i] [1] : tensor<4xf32> to tensor<?xf32>", ("%t[1]", "%t[5]", "out of bounds")),
    ("tensor.collapse_shape %g [[0, 1]] : tensor<4x8xf32> into tensor<32xf32>", ("32x", "31x", "product")),
    (f"tensor.pad %t low[1] high[2] {PAD} : tensor<4xf32> to tensor<7xf32>", ("7x", "8x", "its padding")),
    ("tensor.cast %t : tensor<4xf32> to tensor<?xf32>", ("?xf32", "?xi32", "element type")),
    ("tensor.empty(%i) : tensor<?xf32>", ("?x", "?x?x", "each dynamic size")),
    ("tensor.from_elements %x, %x : tensor<2xf32>", ("2x", "3x", "each element")),
    ("tensor.extract %g[%i, %i] : tensor<4x8xf32>", ("%i, %i", "%i", "an index for each")),
    ("memref.subview %m[1, 2] [1, 3] [1, 2] : memref<4x8xf32> to memref<3xf32, strided<[2], offset: 10>>", ("10", "?", "expected the layout")),
    ("memref.subview %mapped[0] [2] [2] : memref<4xf32, affine_map<(i)[s] -> (i * 2 + s)>> to memref<2xf32, strided<[4], offset: ?>>", ("<[4]", "<[2]", "expected the layout")),
    (f"memref.expand_shape %unit [[0, 1]] output_shape [2, 2] : {UNIT} into memref<2x2xf32>", ("<2x2xf32>", "<2x2xf32, strided<[2, 1]>>", "no layout")),
    (f"memref.collapse_shape %gaps [[0], [1]] : {GAPS} into {GAPS}", (f"[[0], [1]] : {GAPS} into {GAPS}", f"[[0, 1]] : {GAPS} into {UNIT}", "not contiguous")),
    (f"memref.cast %gaps : {GAPS} to memref<?x2xf32, strided<[?, 1]>>", (", strided<[?, 1]>", "", "contradict")),
    (f"memref.realloc %unit : {UNIT} to memref<8xf32>\nmemref.alloc() : memref<4xf32, strided<[2]>>", ("<[2]>", "<[?]>", "each symbol")),
    (f"memref.extract_strided_metadata %unit : {UNIT} -> memref<f32>, index, index, index", (f"%unit : {UNIT}", "%tiled : memref<4xf32, affine_map<(i) -> (i floordiv 2, i mod 2)>>", "strided layout")),
    ("memref.get_global @table : memref<4xf32>", ("4x", "5x", "has the type")),
    ("bufferization.materialize_in_destination %g in writable %m : (tensor<4x8xf32>, memref<4x8xf32>) -> ()", ("writable ", "", "must be marked")),
    ("scf.if %c -> f32 { scf.yield %x : f32 } else { scf.yield %x : f32 }", ("else { scf.yield %x : f32", "else { scf.yield %i : index", r"passes \(index\)")),
    ("cf.br ^next(%x : f32) ^next(%y: f32):", ("%y: f32", "%y: i32", r"passes \(f32\)")),
    ("linalg.copy ins(%g : tensor<4x8xf32>) outs(%d : tensor<?x8xf32>) -> tensor<?x8xf32>", ("-> tensor<?x8", "-> tensor<4x8", "a result of the type")),
    ("%e = tensor.empty(%i) : tensor<?x8xf32>\nlinalg.copy ins(%g : tensor<4x8xf32>) outs(%e : tensor<?x8xf32>) -> tensor<?x8xf32>", ("?x8", "?x7", "the loops need 8")),
    ("%a = arith.negf %x : f32\n%b = arith.negf %x : f32", ("%a = arith.negf %x", "%a = arith.negf %b", "not defined before")),
    ("cf.cond_br %c, ^a, ^a ^a: %v = arith.negf %x : f32 cf.br ^b ^b: arith.negf %v : f32", ("^a, ^a", "^a, ^b", "not defined before")),
    ("%r = scf.execute_region -> f32 { scf.yield %x : f32 }", ("yield %x", "yield %r", "not defined before")),
    ("%v = vector.broadcast %x : f32 to vector<3xf32>\n%e = tensor.empty() : tensor<2xvector<3xf32>>\nlinalg.fill ins(%v : vector<3xf32>) outs(%e : tensor<2xvector<3xf32>>) -> tensor<2xvector<3xf32>>", ("-> tensor<2x", "-> tensor<?x", "a result of the type")),
    ('"a.b"() : () -> memref<4xf32, strided<[2]>>', ("[2]", "[2, 1]", "another rank")),
    ("arith.extf %t : tensor<4xf32> to tensor<4xf64>", ("4xf64", "3xf64", "the shape of the operand")),
    ("arith.truncf %d : tensor<?x8xf32> to tensor<?x8xf16>", ("?x8xf16", "3x8xf16", "the shape of the operand")),
    ("arith.bitcast %t : tensor<4xf32> to tensor<4xi32>", ("4xi32", "?xi32", "the shape of the operand")),
    ("affine.load %m[0, 0] : memref<4x8xf32>", ("0, 0", "0", "an index for each")),
]  # fmt: skip


def program(body):
    table = "memref.global @table : memref<4xf32> = uninitialized"
    return f"{table}\nfunc.func @f({ARGUMENTS}) {{\n{body}\nreturn\n}}"


@pytest.mark.parametrize(("valid", "change"), CASES, ids=range(len(CASES)))
def test_only_the_changed_op_is_refused(valid, change):
    refuse_invalid(read(program(valid)))
    old, new, message = change
    invalid = read(program(valid.replace(old, new)))
    with pytest.raises(
        InputError, match=rf"^error: '\S+' in @f, line \d, is not valid: .*{message}"
    ):
        refuse_invalid(invalid, verified=True)


def test_a_module_that_does_not_verify_is_refused_too():
    module = read(program(""))
    module.ops.last.body.block.last_op.operands = module.ops.last.args[:1]
    with pytest.raises(InputError, match=r"'func\.return' in @f, line 4, is not valid"):
        refuse_invalid(module)


@needs_mlir
def test_mlir_agrees_on_the_cases():
    texts = [
        program(text) for valid, (old, new, _) in CASES for text in (valid, valid.replace(old, new))
    ]
    assert [error is None for error in mlir_errors(texts)] == [True, False] * len(CASES)


@pytest.mark.parametrize(
    ("valid", "invalid", "message"),
    [
        ("writable = false", 'writable = "false"', "must be true or false"),
        ("writable = true", "writable = 0 : i32", "must be true or false"),
        ("writable = false", "writeable = false", "is not known"),
        ('access = "read-write"', 'access = "readwrite"', "must be one of"),
        ("buffer_layout = strided<[2]>", "buffer_layout = 2", "must be a memref layout"),
        ("buffer_layout = affine_map<(i) -> (i)>", "buffer_layout = affine_map<(i, j) -> (j, i)>", "is a layout of another rank"),
    ],
)  # fmt: skip
def test_the_marks_of_an_argument_are_checked(valid, invalid, message):
    text = "\nfunc.func @f(%c: i1, %t: tensor<4xf32> {bufferization.MARK}) { return }"
    read_module(context(), text.replace("MARK", valid), "f")
    with pytest.raises(InputError, match=f"f:2:1: .* of argument 1 {message}"):
        read_module(context(), text.replace("MARK", invalid), "f")


def is_refused(ctx, text):
    try:
        read_module(ctx, text, "mutant")
    except InputError:
        return True
    return False


@needs_mlir
@pytest.mark.parametrize("dialect", ["memref", "tensor", "bufferization"])
def test_mutants_that_mlir_rejects_are_refused(dialect):
    chance, ctx = random.Random(dialect), context()
    modules = [read_module(ctx, text, "sample") for text in dialect_samples(dialect)]
    ops = [
        op
        for module in modules
        for op in module.walk()
        if op.dialect_name() == dialect and can_stand_alone(op)
    ]
    texts = [mutant(op, chance) for op in ops for _ in range(2)]
    rejected = [text for text, error in zip(texts, mlir_errors(texts), strict=True) if error]
    assert len(rejected) > len(texts) // 4
    assert [text for text in rejected if not is_refused(ctx, text)] == []
