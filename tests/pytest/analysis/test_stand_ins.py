"""A buffer takes the place of another only if it is as good in every way."""

import pytest

from ir_text import read
from xdsl_bufferization.analysis.layouts import has_distinct_elements
from xdsl_bufferization.interfaces import BufferType
from xdsl_bufferization.tools.check_buffers import check_buffers


def buffer_type(text):
    (function,) = read(f"func.func private @f(memref<{text}>)").ops
    return BufferType.of(function.function_type.inputs.data[0])


@pytest.mark.parametrize(
    ("layout", "strides", "offset"),
    [
        ("(i, j) -> (i * 8 + j + 2)", (8, 1), 2),
        ("(i, j)[s] -> (i * 8 + j + s)", (8, 1), None),
        ("(i, j)[s] -> (i * s + j)", (None, 1), 0),
    ],
)
def test_a_linear_map_is_strided(layout, strides, offset):
    type_ = buffer_type(f"4x4xf32, affine_map<{layout}>")
    assert (type_.is_opaque, type_.strides, type_.offset) == (False, strides, offset)


@pytest.mark.parametrize("layout", ["(i, j) -> (j, i)", "(i, j) -> (i floordiv 2 + j * 4)"])
def test_any_other_map_is_opaque_and_is_kept(layout):
    type_ = buffer_type(f"4x4xf32, affine_map<{layout}>")
    assert type_.is_opaque
    assert not type_.fits(type_.with_any_layout())
    assert BufferType.of(type_.memref()) == type_


@pytest.mark.parametrize(
    ("type_", "distinct"),
    [
        ("4x?xf32", True),
        ("4x4xf32, strided<[1, 4]>", True),
        ("?x4xf32, strided<[8, -2], offset: ?>", True),
        ("1x4xf32, strided<[?, 1]>", True),
        ("4x4xf32, strided<[3, 1]>", False),
        ("4x?xf32, strided<[8, 1]>", False),
        ("4xf32, strided<[0]>", False),
        ("4xf32, strided<[?]>", False),
    ],
)
def test_elements_that_may_share_an_address(type_, distinct):
    assert has_distinct_elements(buffer_type(type_)) == distinct


ALIGNED = """
func.func private @store(%m: M, %x: f32) {{
  %c0 = arith.constant 0 : index
  %v = vector.broadcast %x : f32 to vector<4xf32>
  vector.store %v, %m[%c0] {{alignment = 16}} : M, vector<4xf32>
  return
}}
func.func @main(%x: f32) -> f32 {{
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %bytes = memref.alloc() {{alignment = 64}} : memref<64xi8>
  %odd = memref.view %bytes[%c4][] : memref<64xi8> to M
  func.call @fill(%odd, %x) : (M, f32) -> ()
  %r = memref.load %odd[%c1] : M
  return %r : f32
}}
func.func @fill(%out: M, %x: f32) {{
  %t = memref.alloc() {{alignment = 64}} : M
  {}
  memref.copy %t, %out : M to M
  return
}}"""


@pytest.mark.parametrize(
    ("writer", "copied"),
    [
        ("linalg.fill ins(%x : f32) outs(%t : M)", 0),
        ("func.call @store(%t, %x) : (M, f32) -> ()", 16),
        ("%a = memref.assume_alignment %t, 16 : M\nlinalg.fill ins(%x : f32) outs(%a : M)", 16),
    ],
)
def test_a_host_has_the_alignment_that_users_assume(writer, copied):
    text = ALIGNED.format(writer).replace("M", "memref<4xf32>")
    assert check_buffers(text, "bufferize", args="2.0").after.copied == copied


def test_a_slice_with_a_computed_step_is_no_host():
    text = """func.func @main(%out: memref<8xi32>, %step: index) -> i32 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %one = arith.constant 1 : i32
      %two = arith.constant 2 : i32
      %part = memref.subview %out[0] [2] [%step] : memref<8xi32> to memref<2xi32, strided<[?]>>
      %t = memref.alloc() : memref<2xi32>
      memref.store %one, %t[%c0] : memref<2xi32>
      memref.store %two, %t[%c1] : memref<2xi32>
      %first = memref.load %t[%c0] : memref<2xi32>
      memref.store %two, %t[%c0] : memref<2xi32>
      memref.copy %t, %part : memref<2xi32> to memref<2xi32, strided<[?]>>
      return %first : i32 }"""
    assert check_buffers(text, "bufferize", args="_, 2").after.copied == 8
