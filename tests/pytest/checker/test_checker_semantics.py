"""Ops give the values that MLIR defines for them, and the costs are counted."""

import numpy as np
import pytest
from xdsl.dialects.builtin import bf16

from xdsl_bufferization.checker import Fault
from xdsl_bufferization.checker.formats import format_of
from xdsl_bufferization.tools.check_buffers import Run, check_buffers

CONSTANTS = """
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %nine = arith.constant 9 : i32
  %t = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>
  %m = memref.get_global @numbers : memref<4xi32>
"""


def run(body: str, type_: str) -> Run:
    text = f"""memref.global "private" @numbers : memref<4xi32> = dense<[1, 2, 3, 4]>
      func.func @main() -> {type_} {{ {CONSTANTS} {body}
        func.return %r : {type_}
      }}"""
    return check_buffers(text).after


@pytest.mark.parametrize(
    ("op", "type_", "a", "b", "expected"),
    [
        ("arith.addi", "i8", 127, 1, -128),
        ("arith.muli", "i4", 7, 3, 5),
        ("arith.divsi", "i32", -7, 2, -3),
        ("arith.floordivsi", "i32", -7, 2, -4),
        ("arith.ceildivsi", "i32", 7, 2, 4),
        ("arith.remsi", "i32", -7, 2, -1),
        ("arith.divui", "i8", -2, 2, 127),
        ("arith.shrui", "i8", -128, 7, 1),
        ("arith.maxui", "i64", -1, 5, -1),
        ("arith.addi", "i1", 1, 1, 0),
        ("math.ipowi", "i32", 3, 4, 81),
        ("arith.addf", "f32", 16777216.0, 1.0, 16777216.0),
        ("arith.addf", "bf16", 256.0, 0.5, 256.0),
        ("arith.maxnumf", "f32", "0x7FC00000", 2.0, 2.0),
    ],
)
def test_arithmetic(op: str, type_: str, a: object, b: object, expected: float):
    body = f"""%a = arith.constant {a} : {type_}
               %b = arith.constant {b} : {type_}
               %r = {op} %a, %b : {type_}"""
    assert run(body, type_).results == (expected,)


CASES = {
    "strided slice that drops a dimension": (
        "%r = tensor.extract_slice %t[1, 0] [1, 2] [1, 2] : tensor<2x3xi32> to tensor<2xi32>",
        "tensor<2xi32>",
        [4, 6],
    ),
    "insert leaves the old tensor": (
        """%u = tensor.insert %nine into %t[%c0, %c0] : tensor<2x3xi32>
           %r = arith.subi %u, %t : tensor<2x3xi32>""",
        "tensor<2x3xi32>",
        [[8, 0, 0], [0, 0, 0]],
    ),
    "pad with a computed border": (
        """%r = tensor.pad %t low[0, 1] high[0, 0] {
           ^bb0(%i: index, %j: index):
             %x = tensor.extract %t[%i, %c2] : tensor<2x3xi32>
             tensor.yield %x : i32
           } : tensor<2x3xi32> to tensor<2x4xi32>""",
        "tensor<2x4xi32>",
        [[3, 1, 2, 3], [6, 4, 5, 6]],
    ),
    "gather": (
        """%i = arith.constant dense<[[2], [0]]> : tensor<2x1xindex>
           %r = tensor.gather %t[%i] gather_dims([1])
             : (tensor<2x3xi32>, tensor<2x1xindex>) -> tensor<2x2xi32>""",
        "tensor<2x2xi32>",
        [[3, 6], [1, 4]],
    ),
    "scatter": (
        """%i = arith.constant dense<[[2]]> : tensor<1x1xindex>
           %s = arith.constant dense<[[7, 8]]> : tensor<1x2xi32>
           %r = tensor.scatter %s into %t[%i] scatter_dims([1]) unique
             : (tensor<1x2xi32>, tensor<2x3xi32>, tensor<1x1xindex>) -> tensor<2x3xi32>""",
        "tensor<2x3xi32>",
        [[1, 2, 7], [4, 5, 8]],
    ),
    "convolution": (
        """%k = arith.constant dense<[[1, 10]]> : tensor<1x2xi32>
           %z = tensor.splat %nine : tensor<2x2xi32>
           %r = linalg.conv_2d ins(%t, %k : tensor<2x3xi32>, tensor<1x2xi32>)
                               outs(%z : tensor<2x2xi32>) -> tensor<2x2xi32>""",
        "tensor<2x2xi32>",
        [[30, 41], [63, 74]],
    ),
    "pack with padding": (
        """%e = tensor.empty() : tensor<2x2x2xi32>
           %r = linalg.pack %t padding_value(%nine : i32) outer_dims_perm = [1, 0]
             inner_dims_pos = [1] inner_tiles = [2] into %e
             : tensor<2x3xi32> -> tensor<2x2x2xi32>""",
        "tensor<2x2x2xi32>",
        [[[1, 2], [4, 5]], [[3, 9], [6, 9]]],
    ),
    "overlapping operands of a sequential linalg op run in loop order": (
        """%p = memref.subview %m[0] [3] [1] : memref<4xi32> to memref<3xi32, strided<[1]>>
           %q = memref.subview %m[1] [3] [1]
             : memref<4xi32> to memref<3xi32, strided<[1], offset: 1>>
           linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>],
                           iterator_types = ["reduction"]}
               ins(%p : memref<3xi32, strided<[1]>>)
               outs(%q : memref<3xi32, strided<[1], offset: 1>>) {
           ^bb0(%in: i32, %out: i32):
             linalg.yield %in : i32
           }
           %x = memref.load %m[%c2] : memref<4xi32>
           %r = arith.addi %x, %nine : i32""",
        "i32",
        10,
    ),
    "a linalg body that loads from its output runs in loop order": (
        """linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
               outs(%m : memref<4xi32>) {
           ^bb0(%old: i32):
             %first = memref.load %m[%c0] : memref<4xi32>
             %new = arith.addi %first, %nine : i32
             linalg.yield %new : i32
           }
           %r = memref.load %m[%c2] : memref<4xi32>""",
        "i32",
        19,
    ),
    "views of an arena share bytes": (
        """%arena = memref.alloca() : memref<8xi8>
           %wide = memref.view %arena[%c0][] : memref<8xi8> to memref<i32>
           memref.store %nine, %wide[] : memref<i32>
           %r = memref.load %arena[%c0] : memref<8xi8>""",
        "i8",
        9,
    ),
    "a buffer stored in a buffer": (
        """%box = memref.alloca() : memref<memref<4xi32>>
           memref.store %m, %box[] : memref<memref<4xi32>>
           %back = memref.load %box[] : memref<memref<4xi32>>
           %r = memref.load %back[%c1] : memref<4xi32>""",
        "i32",
        2,
    ),
    "vectors as elements": (
        """%v = arith.constant dense<[7, 8]> : vector<2xi32>
           %box = memref.alloca() : memref<3xvector<2xi32>>
           memref.store %v, %box[%c1] : memref<3xvector<2xi32>>
           %r = memref.load %box[%c1] : memref<3xvector<2xi32>>""",
        "vector<2xi32>",
        [7, 8],
    ),
    "transposed transfer past the end": (
        """%r = vector.transfer_read %t[%c1, %c1], %nine
             {permutation_map = affine_map<(i, j) -> (j, i)>} : tensor<2x3xi32>, vector<2x2xi32>""",
        "vector<2x2xi32>",
        [[5, 9], [6, 9]],
    ),
    "masked transfer": (
        """%k = vector.create_mask %c2 : vector<3xi1>
           %r = vector.mask %k {
             vector.transfer_read %m[%c1], %nine : memref<4xi32>, vector<3xi32>
           } : vector<3xi1> -> vector<3xi32>""",
        "vector<3xi32>",
        [2, 3, 9],
    ),
    "expanding load": (
        """%k = arith.constant dense<[false, true, true]> : vector<3xi1>
           %p = vector.broadcast %nine : i32 to vector<3xi32>
           %r = vector.expandload %m[%c2], %k, %p
             : memref<4xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>""",
        "vector<3xi32>",
        [9, 3, 4],
    ),
    "vector bitcast": (
        """%v = arith.constant dense<[258]> : vector<1xi16>
           %r = vector.bitcast %v : vector<1xi16> to vector<2xi8>""",
        "vector<2xi8>",
        [2, 1],
    ),
    "delinearized index": (
        """%n = arith.constant 23 : index
           %d:3 = affine.delinearize_index %n into (2, 3, 4) : index, index, index
           %r = affine.linearize_index [%d#0, %d#1, %d#2] by (10, 10) : index""",
        "index",
        123,
    ),
    "contraction": (
        """%v = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>
           %r = vector.contract {iterator_types = ["reduction"], indexing_maps = [
             affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>]}
             %v, %v, %nine : vector<4xi32>, vector<4xi32> into i32""",
        "i32",
        39,
    ),
    "parallel reduction": (
        """%r = affine.parallel (%i) = (1) to (4) reduce ("muli") -> (i32) {
             %x = affine.load %m[%i] : memref<4xi32>
             affine.yield %x : i32
           }""",
        "i32",
        24,
    ),
    "dma": (
        """%near = memref.alloca() : memref<2xi32, 1>
           %tag = memref.alloca() : memref<1xi32>
           memref.dma_start %m[%c1], %near[%c0], %c2, %tag[%c0], %c2, %c1
             : memref<4xi32>, memref<2xi32, 1>, memref<1xi32>
           memref.dma_wait %tag[%c0], %c2 : memref<1xi32>
           %r = memref.load %near[%c1] : memref<2xi32, 1>""",
        "i32",
        4,
    ),
    "dealloc keeps what is retained": (
        """%yes = arith.constant true
           %a = memref.alloc() : memref<i32>
           %b = memref.alloc() : memref<i32>
           %r = bufferization.dealloc (%a, %a, %b : memref<i32>, memref<i32>, memref<i32>)
             if (%yes, %yes, %yes) retain (%b : memref<i32>)
           memref.dealloc %b : memref<i32>""",
        "i1",
        True,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_op(name: str):
    body, type_, expected = CASES[name]
    assert np.asarray(run(body, type_).results[0]).tolist() == expected


def test_costs_count_allocations_copies_and_the_peak():
    body = """%a = bufferization.clone %m : memref<4xi32> to memref<4xi32>
      %b = memref.realloc %a : memref<4xi32> to memref<10xi32>
      %r = memref.realloc %b : memref<10xi32> to memref<2xi32>"""
    costs = run(body, "memref<2xi32>")
    assert (costs.allocs, costs.copied, costs.peak) == (2, 16 + 16, 16 + 16 + 40)
    assert costs.results[0].tolist() == [1, 2]


@pytest.mark.parametrize("weight", [1, 2])
def test_each_text_has_its_own_resources(weight: int):
    text = f"""func.func @main() -> tensor<1xi8> {{
      %w = arith.constant dense_resource<weights> : tensor<1xi8>
      func.return %w : tensor<1xi8>
    }}
    {{-# dialect_resources: {{builtin: {{weights: "0x010000000{weight}"}}}} #-}}"""
    for _ in range(2):
        assert check_buffers(text).after.results[0].tolist() == [weight]


@pytest.mark.parametrize(
    ("op", "result", "expected"),
    [
        ("mul %z, %k", "complex<f32>", -4 + 3j),
        ("div %z, %k", "complex<f32>", 4 - 3j),
        ("conj %z", "complex<f32>", 3 - 4j),
        ("sqrt %z", "complex<f32>", 2 + 1j),
        ("sign %z", "complex<f32>", 0.6 + 0.8j),
        ("abs %z", "f32", 5),
        ("im %z", "f32", 4),
        ("neq %z, %k", "i1", True),
    ],
)
def test_complex_numbers(op: str, result: str, expected: complex):
    body = f"""%x = arith.constant 3.0 : f32
               %y = arith.constant 4.0 : f32
               %z = complex.create %x, %y : complex<f32>
               %k = complex.constant [0.0 : f32, 1.0 : f32] : complex<f32>
               %r = complex.{op} : complex<f32>"""
    assert run(body, result).results[0] == pytest.approx(expected)


def test_a_named_op_on_complex_tensors():
    type_ = "tensor<2x2xcomplex<f32>>"
    text = f"""func.func @main(%a: {type_}, %b: {type_}) -> {type_} {{
      %r = linalg.matmul ins(%a, %b : {type_}, {type_}) outs(%b : {type_}) -> {type_}
      func.return %r : {type_}
    }}"""
    report = check_buffers(text, "bufferize")
    a, b = report.inputs
    assert a.imag.all()
    np.testing.assert_allclose(report.after.results[0], a @ b + b, rtol=1e-5)


def test_printing_changes_nothing():
    body = """printf.print_format "{} {}", %nine : i32, %m : memref<4xi32>
              %r = arith.addi %nine, %nine : i32"""
    assert run(body, "i32").results == (18,)


def test_bf16_rounds_as_xdsl_does():
    numbers = np.random.default_rng(0).integers(2**32, size=500, dtype=np.uint32).view(np.float32)
    ties = [1 + 2**-8, 1 + 3 * 2**-8, -0.0, np.inf, 3.4e38]
    numbers = np.append(numbers[~np.isnan(numbers)], np.float32(ties))
    stored = format_of(bf16).encode(numbers)
    assert stored.tobytes() == bf16.pack(numbers.tolist())
    assert format_of(bf16).decode(stored).tolist() == list(bf16.iter_unpack(stored.tobytes()))


@pytest.mark.parametrize(("type_", "number"), [("ui8", 200), ("ui4", 15), ("si8", -56)])
def test_a_result_has_the_sign_that_its_type_says(type_: str, number: int):
    body = f"%r = arith.constant dense<{number}> : tensor<1x{type_}>"
    assert run(body, f"tensor<1x{type_}>").results[0].tolist() == [number]


def test_assertions_in_a_body_cost_no_step_for_each_element():
    text = """func.func @main(%a: tensor<1000xi32>, %end: i32) -> tensor<1000xi32> {
      %r = linalg.map ins(%a : tensor<1000xi32>) outs(%a : tensor<1000xi32>) (%x: i32, %y: i32) {
        %fits = arith.cmpi slt, %x, %end : i32
        cf.assert %fits, "too large"
        linalg.yield %x : i32
      }
      func.return %r : tensor<1000xi32>
    }"""
    check_buffers(text, args="_, 4", max_steps=100)
    with pytest.raises(Fault, match="fails: too large"):
        check_buffers(text, args="_, 3", max_steps=100)
