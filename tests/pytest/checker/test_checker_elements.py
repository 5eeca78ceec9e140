"""Elements of every type, and the ops of the smaller dialects."""

import numpy as np
import pytest

from checker_programs import main, verdict
from xdsl_bufferization.checker import CannotCheck, FaultKind
from xdsl_bufferization.tools.check_buffers import check_buffers


def value(body: str, type_: str):
    return np.asarray(check_buffers(main("", body, f"%r : {type_}")).after.results[0]).tolist()


@pytest.mark.parametrize(
    ("op", "a", "b", "expected"),
    [
        ("add", 2**63 - 1, 1, -(2**63)),
        ("sub", 1, 3, -2),
        ("mul", -4, 3, -12),
        ("divs", -7, 2, -3),
        ("divu", -2, 2, 2**63 - 1),
        ("ceildivs", -7, 2, -3),
        ("ceildivu", 7, 2, 4),
        ("floordivs", -7, 2, -4),
        ("rems", -7, 2, -1),
        ("remu", -1, 10, 5),
        ("maxs", -1, 1, 1),
        ("maxu", -1, 1, -1),
        ("mins", -1, 1, -1),
        ("minu", -1, 1, 1),
        ("shl", 3, 2, 12),
        ("shrs", -8, 1, -4),
        ("shru", -8, 60, 15),
        ("and", 6, 3, 2),
        ("or", 6, 3, 7),
        ("xor", 6, 3, 5),
    ],
)
def test_index_arithmetic(op: str, a: int, b: int, expected: int):
    body = f"%a = index.constant {a}\n%b = index.constant {b}\n%r = index.{op} %a, %b"
    assert value(body, "index") == expected


BIG = 2**100


@pytest.mark.parametrize(
    ("op", "a", "b", "expected"),
    [
        ("addi", 2**127 - 1, 1, -(2**127)),
        ("muli", 2**60, -(2**60), -(2**120)),
        ("divsi", -BIG - 1, 2, -BIG // 2),
        ("remsi", -BIG - 1, 2, -1),
        ("divui", -2, 2, 2**127 - 1),
        ("shli", 1, 100, BIG),
        ("shrui", -1, 127, 1),
        ("maxui", -1, BIG, -1),
        ("xori", BIG, 1, BIG + 1),
    ],
)
def test_wide_integers(op: str, a: int, b: int, expected: int):
    body = f"""%a = arith.constant {a} : i128
      %b = arith.constant {b} : i128
      %r = arith.{op} %a, %b : i128"""
    assert value(body, "i128") == expected


def constant(text: str, type_: str) -> str:
    return f"%k = arith.constant {text} : {type_}\n"


def converted(text: str, old: str, op: str, new: str, expected):
    return constant(text, old) + f"%r = {op} %k : {old} to {new}", new, expected


V3 = "vector<3xi32>"
OF_VECTORS = f"""%v = arith.constant dense<[1, 2, 3]> : {V3}
  %z = arith.constant dense<0> : {V3}
  %m = memref.alloca() : memref<2x{V3}>
  vector.store %z, %m[%c0] : memref<2x{V3}>, {V3}
  vector.store %v, %m[%c1] : memref<2x{V3}>, {V3}
"""


def scatter(indices: str, unique: str) -> str:
    return f"""%o = arith.constant dense<1> : tensor<3x2xi32>
      %u = arith.constant dense<[[10, 20], [30, 40]]> : tensor<2x2xi32>
      %i = arith.constant dense<{indices}> : tensor<2x1xi32>
      %r = tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices({unique})
          ins(%u, %i : tensor<2x2xi32>, tensor<2x1xi32>) outs(%o : tensor<3x2xi32>) {{
      ^bb0(%new: i32, %old: i32):
        %sum = arith.addi %new, %old : i32
        tm_tensor.yield %sum : i32
      }} -> tensor<3x2xi32>"""


CASES = {
    "index.cmp": ("%k = index.constant -1\n%r = index.cmp ugt(%k, %c1)", "i1", True),
    "index.castu": converted("-1", "i8", "index.castu", "index", 255),
    "index.casts": converted("-1", "i8", "index.casts", "index", -1),
    "index.sizeof": ("%r = index.sizeof", "index", 64),
    "index.bool.constant": ("%r = index.bool.constant true", "i1", True),
    "widening": converted("-1", "i64", "arith.extui", "i128", 2**64 - 1),
    "narrowing": converted(str(BIG + 5), "i128", "arith.trunci", "i8", 5),
    "wide to float": converted(str(BIG), "i128", "arith.sitofp", "f64", float(BIG)),
    "wide comparison": (
        constant("-1", "i65") + "%z = arith.constant 0 : i65\n%r = arith.cmpi ugt, %k, %z : i65",
        "i1",
        True,
    ),
    "wide elements": (
        constant(f"dense<[{BIG}, -2]>", "tensor<2xi104>")
        + """%r = linalg.add ins(%k, %k : tensor<2xi104>, tensor<2xi104>)
               outs(%k : tensor<2xi104>) -> tensor<2xi104>""",
        "tensor<2xi104>",
        [2 * BIG, -4],
    ),
    "the high half of a product": (
        constant("-1", "i64") + "%low, %r = arith.mului_extended %k, %k : i64",
        "i64",
        -2,
    ),
    "leading zeros": (constant("-1", "i8") + "%r = math.ctlz %k : i8", "i8", 0),
    "NaN of f16": converted("0x7C01", "f16", "arith.bitcast", "i16", 0x7C01),
    "NaN of bf16": converted("0x7F81", "bf16", "arith.bitcast", "i16", 0x7F81),
    "NaN of f32": converted("0x7F800001", "f32", "arith.bitcast", "i32", 0x7F800001),
    "bitcast to unsigned": converted(
        "dense<[-1, 2]>", "tensor<2xi4>", "tensor.bitcast", "tensor<2xui4>", [15, 2]
    ),
    "bitcast of a splat": converted(
        "dense<1.0>", "tensor<2xf16>", "tensor.bitcast", "tensor<2xi16>", [0x3C00] * 2
    ),
    "bitcast to nibbles": converted(
        "dense<[33, -1]>", "vector<2xi8>", "vector.bitcast", "vector<4xi4>", [1, 2, -1, -1]
    ),
    "bitcast of a mask": converted(
        "dense<[true, false, true, false]>", "vector<4xi1>", "vector.bitcast", "vector<1xi4>", [5]
    ),
    "complex of halves": (
        constant("dense<[(1.0, 2.0), (3.0, 4.0)]>", "tensor<2xcomplex<f16>>")
        + """%z = tensor.extract %k[%c1] : tensor<2xcomplex<f16>>
             %r = complex.mul %z, %z : complex<f16>""",
        "complex<f16>",
        -7 + 24j,
    ),
    "sparse constant": (
        "%r = arith.constant sparse<[[1]], [7]> : tensor<3xi32>",
        "tensor<3xi32>",
        [0, 7, 0],
    ),
    "unsigned loop of an odd width": (
        """%from = arith.constant 0 : i4
        %to = arith.constant -2 : i4
        %by = arith.constant 1 : i4
        %r = scf.for unsigned %i = %from to %to step %by iter_args(%n = %c0) -> index : i4 {
          %next = arith.addi %n, %c1 : index
          scf.yield %next : index
        }""",
        "index",
        14,
    ),
    "load of a vector element": (
        OF_VECTORS + f"%r = vector.load %m[%c1] : memref<2x{V3}>, {V3}",
        V3,
        [1, 2, 3],
    ),
    "transfer of vector elements": (
        OF_VECTORS + f"%r = vector.transfer_read %m[%c1], %z : memref<2x{V3}>, vector<2x3xi32>",
        "vector<2x3xi32>",
        [[1, 2, 3], [0, 0, 0]],
    ),
    "pad of vector elements": (
        OF_VECTORS
        + f"""%t = tensor.from_elements %v : tensor<1x{V3}>
        %r = tensor.pad %t low[1] high[0] {{
        ^bb0(%i: index):
          tensor.yield %z : {V3}
        }} : tensor<1x{V3}> to tensor<2x{V3}>""",
        f"tensor<2x{V3}>",
        [[0, 0, 0], [1, 2, 3]],
    ),
    "gather across rows": (
        constant("dense<[[1, 2], [3, 4]]>", "tensor<2x2xi32>")
        + f"""%at = arith.constant dense<[3, 0, 2]> : {V3}
        %all = arith.constant dense<true> : vector<3xi1>
        %r = vector.gather %k[%c0, %c0] [%at], %all, %at
          : tensor<2x2xi32>, {V3}, vector<3xi1>, {V3} into {V3}""",
        V3,
        [4, 1, 3],
    ),
    "scatter": (scatter("[[2], [0]]", "true"), "tensor<3x2xi32>", [[31, 41], [1, 1], [11, 21]]),
    "scatter to one row": (
        scatter("[[1], [1]]", "false"),
        "tensor<3x2xi32>",
        [[1, 1], [41, 61], [1, 1]],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_op(name: str):
    body, type_, expected = CASES[name]
    assert value(body, type_) == expected


def test_a_scatter_stays_in_bounds():
    assert verdict(main("", scatter("[[3], [0]]", "true"))) is FaultKind.OUT_OF_BOUNDS


def test_a_scatter_on_buffers_updates_its_output():
    body = """%i = memref.alloca() : memref<1x1xi32>
      memref.store %one, %i[%c0, %c0] : memref<1x1xi32>
      tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true)
          ins(%u, %i : memref<1xf32>, memref<1x1xi32>) outs(%o : memref<2xf32>) {
      ^bb0(%new: f32, %old: f32):
        tm_tensor.yield %new : f32
      }"""
    report = check_buffers(main("%u: memref<1xf32>, %o: memref<2xf32>", body, "%o : memref<2xf32>"))
    updates, original = report.inputs
    assert report.after.results[0].tolist() == [original[0], updates[0]]


@pytest.mark.parametrize(
    ("constraint", "args", "expected"),
    [
        ("eq", "3, 3", None),
        ("eq", "3, 1", FaultKind.ASSERTION),
        ("broadcastable", "3, 1", None),
        ("broadcastable", "3, 2", FaultKind.ASSERTION),
    ],
)
def test_shape_constraints(constraint: str, args: str, expected: FaultKind | None):
    body = f"""%p = shape.shape_of %a : tensor<?xf32> -> tensor<1xindex>
      %q = shape.shape_of %b : tensor<?xf32> -> tensor<1xindex>
      %w = shape.cstr_{constraint} %p, %q : tensor<1xindex>, tensor<1xindex>
      %r = shape.assuming %w -> (tensor<?xf32>) {{
        shape.assuming_yield %a : tensor<?xf32>
      }}"""
    text = main("%a: tensor<?xf32>, %b: tensor<?xf32>", body, "%r : tensor<?xf32>")
    assert verdict(text, args=args) is expected


@pytest.mark.parametrize(
    "element",
    ["i1", "ui4", "i24", "i128", "bf16", "tf32", "f8E4M3FN", "complex<f16>", "complex<f64>", V3],
)
def test_arguments_of_any_element_type_survive_bufferization(element: str):
    type_ = f"tensor<3x{element}>"
    body = f"""%x = tensor.extract %a[%c2] : {type_}
      %r = tensor.insert %x into %a[%c0] : {type_}"""
    report = check_buffers(main(f"%a: {type_}", body, f"%r, %a : {type_}, {type_}"), "bufferize")
    given = report.inputs[0].tolist()
    assert report.after.results[0].tolist() == [given[2], *given[1:]]


def test_a_float_that_is_too_wide_gets_a_message():
    with pytest.raises(CannotCheck, match="as wide as f128"):
        check_buffers(main("%a: tensor<2xf128>", ""))


HUGE = "1000000x1000000xi32"
BROADCAST = f"memref<{HUGE}, strided<[0, 0]>>"
ODD_PROGRAMS = {
    "a huge splat as a result": (
        FaultKind.LIMIT,
        main("", constant("dense<1>", f"tensor<{HUGE}>"), f"%k : tensor<{HUGE}>"),
    ),
    "a huge view of one element": (
        FaultKind.LIMIT,
        main(
            "%a: memref<i32>",
            f"""%m = memref.reinterpret_cast %a to offset: [0], sizes: [1000000, 1000000],
                  strides: [0, 0] : memref<i32> to {BROADCAST}""",
            f"%m : {BROADCAST}",
        ),
    ),
    "a store to a poison buffer": (
        FaultKind.USE_AFTER_FREE,
        main("", "%m = ub.poison : memref<i32>\nmemref.store %one, %m[] : memref<i32>"),
    ),
    "a poison lane": (
        FaultKind.UNINITIALIZED,
        main(f"%v: {V3}", f"%r = vector.shuffle %v, %v [0, -1, 4] : {V3}, {V3}", f"%r : {V3}"),
    ),
    "a global of another module": (
        None,
        "memref.global @g : memref<i32>\n"
        + main("", "%m = memref.get_global @g : memref<i32>", "%m : memref<i32>"),
    ),
    "a buffer that is stored in a buffer of bytes": (
        None,
        main(
            "%a: memref<i32>",
            """%bytes = memref.alloc() : memref<64xi8>
            %h = memref.view %bytes[%c0][] : memref<64xi8> to memref<memref<i32>>
            %m = bufferization.clone %a : memref<i32> to memref<i32>
            memref.store %m, %h[] : memref<memref<i32>>""",
            "%h : memref<memref<i32>>",
        ),
    ),
}


@pytest.mark.parametrize("name", ODD_PROGRAMS)
def test_verdict(name: str):
    expected, text = ODD_PROGRAMS[name]
    assert verdict(text) is expected


def test_an_unrealized_cast_makes_no_buffer_of_a_tensor():
    body = "%m = builtin.unrealized_conversion_cast %a : tensor<i32> to memref<i32>"
    with pytest.raises(CannotCheck, match="how its operand becomes"):
        check_buffers(main("%a: tensor<i32>", body))
