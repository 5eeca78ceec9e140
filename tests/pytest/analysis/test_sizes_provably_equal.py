"""Bytes of a type, and which dynamic sizes count as equal."""

import pytest
from xdsl.parser import Parser

from ir_text import context, read
from xdsl_bufferization.analysis.sizes import Sizes, static_bytes


@pytest.mark.parametrize(
    ("type_", "expected"),
    [
        ("memref<3x5xf32>", 60),
        ("memref<f64>", 8),
        ("memref<0x4xf32>", 0),
        ("memref<7xi1>", 7),
        ("memref<2xi24>", 8),
        ("memref<2xindex>", 16),
        ("memref<2xcomplex<f32>>", 16),
        ("memref<2xvector<2x3xf32>>", 64),
        ("memref<2xvector<[4]xf32>>", None),
        ("memref<2xmemref<f32>>", None),
        ("memref<?xf32>", None),
        ("memref<*xf32>", None),
    ],
)
def test_static_bytes(type_: str, expected: int | None):
    assert static_bytes(Parser(context(), type_).parse_type()) == expected


def test_sizes_are_followed_through_dims_views_and_arithmetic():
    module = read("""
    func.func @f(%in: memref<?x?xf32>) {
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %n = memref.dim %in, %zero : memref<?x?xf32>
      %m = memref.dim %in, %one : memref<?x?xf32>
      %like = memref.alloc(%n, %m) : memref<?x?xf32>
      %turned = memref.alloc(%m, %n) : memref<?x?xf32>
      %flat = memref.collapse_shape %like [[0, 1]] : memref<?x?xf32> into memref<?xf32>
      %area = arith.muli %m, %n : index
      %wide = memref.alloc(%area) : memref<?xf64>
      %again = memref.dim %like, %zero : memref<?x?xf32>
      %less = arith.subi %n, %one : index
      %same = arith.subi %again, %one : index
      %other = arith.subi %one, %n : index
      return
    }""")
    named = {value.name_hint: value for op in module.walk() for value in op.results}
    argument, sizes = named["n"].op.operands[0], Sizes()
    assert sizes.shape(named["like"]) == sizes.shape(argument) != sizes.shape(named["turned"])
    assert sizes.bytes(named["turned"]) == sizes.bytes(argument)
    assert sizes.shape(named["flat"]) == sizes.shape(named["wide"])
    assert sizes.bytes(named["wide"]).covers(sizes.bytes(argument))
    assert not sizes.bytes(argument).covers(sizes.bytes(named["wide"]))
    assert sizes.of(named["less"]) == sizes.of(named["same"]) != sizes.of(named["other"])


def test_a_long_chain_of_squares_needs_no_recursion():
    steps = [f"%s{i + 1} = arith.muli %s{i}, %s{i} : index" for i in range(2000)]
    module = read("\n".join(["func.func @f(%s0: index) {", *steps, "return }"]))
    *_, before, last = (op.results[0] for op in module.walk() if op.results)
    sizes = Sizes()
    assert sizes.of(last) != sizes.of(before)


@pytest.mark.parametrize(
    ("source", "width", "is_equal"),
    [("%dim", "i64", True), ("%n", "i64", False), ("%dim", "i32", False)],
)
def test_a_dimension_comes_back_from_a_test_for_minus_one(source, width, is_equal):
    module = read(f"""
    func.func @f(%in: memref<?xf32>, %n: index, %other: {width}) -> (index, index) {{
      %c0 = arith.constant 0 : index
      %zero = arith.constant 0 : {width}
      %dim = memref.dim %in, %c0 : memref<?xf32>
      %cast = arith.index_cast {source} : index to {width}
      %inferred = arith.cmpi slt, %cast, %zero : {width}
      %chosen = arith.select %inferred, %other, %cast : {width}
      %back = arith.index_cast %chosen : {width} to index
      return {source}, %back : index, index
    }}""")
    sizes = Sizes()
    before, after = map(sizes.of, module.body.block.first_op.body.block.last_op.operands)
    assert (before == after) is is_equal
