func.func @g(%m: memref<4x4xf32, affine_map<(i, j) -> (i floordiv 2, j floordiv 2, i mod 2, j mod 2)>>, %x: f32) {
  %t = memref.alloc() : memref<4x4xf32>
  linalg.fill ins(%x : f32) outs(%t : memref<4x4xf32>)
  %s = memref.subview %t[1, 1] [2, 2] [1, 1] : memref<4x4xf32> to memref<2x2xf32, strided<[4, 1], offset: 5>>
  linalg.exp ins(%s : memref<2x2xf32, strided<[4, 1], offset: 5>>) outs(%s : memref<2x2xf32, strided<[4, 1], offset: 5>>)
  memref.copy %t, %m : memref<4x4xf32> to memref<4x4xf32, affine_map<(i, j) -> (i floordiv 2, j floordiv 2, i mod 2, j mod 2)>>
  return
}
