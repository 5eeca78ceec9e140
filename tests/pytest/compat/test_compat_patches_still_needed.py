"""Each patch gives the right text, and stock xDSL does not. Once it does, drop the patch."""

import pytest

from ir_text import read, reprint_elsewhere, write

ARGUMENTS = (
    "%c: i1, %i: index, %x: f32, %t: tensor<4xf32>, %any: tensor<*xf32>, %one: tensor<f32>, "
    "%shape: tensor<1xi32>, %m: memref<4xf32>, %d: memref<?xf32>, %u: memref<*xf32>, "
    "%s: memref<4xf32, strided<[2]>>, %bytes: memref<8xi8>"
)
MASK = f"dense<[{', '.join(['true', 'false'] * 52)}]> : tensor<104xi1>"
FIRST = "{ ^bb0(%a: f32, %b: f32): scf.reduce.return %a : f32 }"

# Ops that print just as they are written here.
UNCHANGED = [
    "memref.copy %m, %d : memref<4xf32> to memref<?xf32>",
    "memref.cast %m : memref<4xf32> to memref<?xf32>",
    "memref.memory_space_cast %u : memref<*xf32> to memref<*xf32, 1 : i64>",
    "memref.rank %u : memref<*xf32>",
    "memref.dim {note} %m, %i : memref<4xf32>",
    "memref.alloc() {a} : memref<f32>",
    "memref.extract_aligned_pointer_as_index %u : memref<*xf32> -> index",
    "memref.atomic_rmw addf %x, %m[%i] : (f32, memref<4xf32>) -> f32",
    "memref.dma_start %m[%i], %m[%i], %i, %m[%i] : memref<4xf32>, memref<4xf32>, memref<4xf32>",
    "memref.dma_wait %m[%i], %i : memref<4xf32>",
    "memref.reinterpret_cast %u to offset: [0], sizes: [4], strides: [1] "
    ": memref<*xf32> to memref<?xf32>",
    "memref.view %bytes[%i][] : memref<8xi8> to memref<2xf32, 0 : i64>",
    "memref.global @g : memref<f32>",
    "memref.realloc %m : memref<4xf32> to memref<8xf32>",
    "tensor.empty() {note} : tensor<f32>",
    "tensor.reshape %any(%shape) {note} : (tensor<*xf32>, tensor<1xi32>) -> tensor<?xf32>",
    "tensor.expand_shape %one [] output_shape [1] : tensor<f32> into tensor<1xf32>",
    "bufferization.clone %m : memref<4xf32> to memref<?xf32>",
    "bufferization.to_tensor %s : memref<4xf32, strided<[2]>> to tensor<4xf32>",
    "bufferization.to_buffer %t {note} : tensor<4xf32> to memref<4xf32, strided<[2]>>",
    "bufferization.materialize_in_destination %t in writable %d "
    ": (tensor<4xf32>, memref<?xf32>) -> ()",
    "arith.constant dense<0xff800000> : tensor<2xf32>",
    "arith.constant dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf32>",
    "arith.constant dense<7> : tensor<1000000x1000000x1000000xi32>",
    f"arith.constant {MASK}",
    '"a.b"() {x = distinct[0]<1 : i8>} : () -> ()',
    '"a.b"() {x = sparse<[[0]], [1]> : tensor<2xi8>} : () -> ()',
    '"a.b"() {x = #other<"text">} : () -> ()',
    '"a.b"() {x = #a.list<>, y = !a.type<>} : () -> ()',
    '"a.b"() {x = #a.number<1> : i32} : () -> ()',
    'memref.alloc() : memref<4x4xi8, #a.tiled<[2, 2] -> (1, 2)>, "L1">',
    '"a.b"() : () -> () loc("f":1:2 to 3:4)',
    '"a.b"() : () -> () loc(fused<"why">["f":1:2, unknown])',
]
# Ops, each with a part of how it prints.
REWRITTEN = [
    (
        "memref.load %m[%i] invariant(true) : memref<4xf32>",
        "memref.load %m[%i] {invariant = true} : memref<4xf32>",
    ),
    (
        '"memref.store"(%x, %m, %i) <{alignment = 4}> : (f32, memref<4xf32>, index) -> ()',
        "memref.store %x, %m[%i] {alignment = 4 : i64}",
    ),
    (
        '"bufferization.alloc_tensor"() <{memory_space = 1, '
        "operandSegmentSizes = array<i32: 0, 0, 0>}> : () -> tensor<f32>",
        "alloc_tensor() {memory_space = 1 : i64}",
    ),
    (
        "tensor.pad %t low[%i] high[0] { ^bb0(%j: index): tensor.yield %x : f32 } "
        ": tensor<4xf32> to tensor<5xf32>",
        "to tensor<5xf32>",
    ),
    ("scf.if %c -> f32 { scf.yield %x : f32 } else { scf.yield %x : f32 }", "scf.if %c -> (f32)"),
    ("scf.for unsigned %j = %i to %i step %i {}", "scf.for unsigned %j"),
    ("scf.while : () -> () { scf.condition(%c) } do { scf.yield }", "scf.while () : () -> ()"),
    ("scf.while () : () -> () { scf.condition(%c) } do { scf.yield } loc(unknown)", "-> () {"),
    ("scf.execute_region { scf.yield }", "scf.yield"),
    ("scf.index_switch %i default {}", "scf.yield"),
    ("scf.parallel (%j) = (%i) to (%i) step (%i) {}", "scf.parallel (%j)"),
    (
        f"scf.parallel (%j) = (%i) to (%i) step (%i) init (%x, %x) -> (f32, f32) "
        f"{{ scf.reduce(%x, %x : f32, f32) {FIRST}, {FIRST} }}",
        "}, {",
    ),
    ("tensor.generate { tensor.yield %x {note} : f32 } : tensor<f32>", "%x {note}"),
    ('affine.for %j loc("f":1:2) = 0 to 4 {}', "affine.for %j = 0 to 4"),
    ("memref.alloc() : memref<2 x f32>", "memref<2xf32>"),
    ("memref.dealloc %m : memref<4xf32, affine_map<(i) -> (i)>, 0>", "%m : memref<4xf32>"),
    (f'arith.constant dense<"0x{"55" * 13}"> : tensor<104xi1>', MASK),
    ('"a.b"() {"\\C3\\A9"} : () -> ()', '{"\\C3\\A9"}'),
    ("%x_1_2 = arith.negf %x : f32 %x_5 = arith.negf %x : f32", "%x_2 = "),
    ("cf.br ^1 ^1:", "cf.br ^bb1"),
    ('"builtin.module"() <{sym_visibility = "private"}> ({^bb0:}) : () -> ()', '"private"}'),
]
CASES = [
    (f"func.func @f({ARGUMENTS}) {{\n{written}\nreturn\n}}", printed)
    for written, printed in [*zip(UNCHANGED, UNCHANGED, strict=True), *REWRITTEN]
] + [
    ('"a.b"() : () -> () loc(#later)\n#later = loc("f":1:2)', 'loc("f":1:2)'),
    ('func.func private @g()\n"a.b"() ({ func.call @g() : () -> () }) : () -> ()', "call @g"),
    ("// no op", "builtin.module"),
    ('\N{BYTE ORDER MARK}"a.b"() : () -> ()', '"a.b"'),
]


@pytest.fixture(scope="module")
def stock_output():
    return reprint_elsewhere([text for text, _ in CASES], completed=False)


@pytest.mark.parametrize("case", range(len(CASES)))
def test_only_the_patch_gives_the_right_text(case, stock_output):
    text, expected = CASES[case]
    assert expected in write(read(text), locations="loc(" in text)
    assert expected not in (stock_output[case] or "")
