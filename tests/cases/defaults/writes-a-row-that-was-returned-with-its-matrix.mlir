// PASSES: buffer-results-to-out-params
// ARGS: 7.0 -> 7.0
func.func private @matrix_and_row() -> (memref<2x2xf32>, memref<2xf32, strided<[1], offset: 2>>) {
  %zero = arith.constant 0.0 : f32
  %m = memref.alloc() : memref<2x2xf32>
  linalg.fill ins(%zero : f32) outs(%m : memref<2x2xf32>)
  %row = memref.subview %m[1, 0] [1, 2] [1, 1] : memref<2x2xf32> to memref<2xf32, strided<[1], offset: 2>>
  return %m, %row : memref<2x2xf32>, memref<2xf32, strided<[1], offset: 2>>
}
func.func @main(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m, %row = call @matrix_and_row() : () -> (memref<2x2xf32>, memref<2xf32, strided<[1], offset: 2>>)
  memref.store %x, %row[%c0] : memref<2xf32, strided<[1], offset: 2>>
  %r = memref.load %m[%c1, %c0] : memref<2x2xf32>
  memref.dealloc %m : memref<2x2xf32>
  return %r : f32
}
