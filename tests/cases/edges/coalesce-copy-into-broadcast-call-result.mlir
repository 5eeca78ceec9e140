// ARGS: 2.0 -> 2.0
func.func @main(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z = arith.constant 9.0 : f32
  %v = call @bcast(%x) : (f32) -> memref<4xf32, strided<[0]>>
  %o = memref.alloc() : memref<4xf32>
  memref.copy %v, %o : memref<4xf32, strided<[0]>> to memref<4xf32>
  memref.store %z, %o[%c1] : memref<4xf32>
  %r = memref.load %o[%c0] : memref<4xf32>
  return %r : f32
}
func.func private @bcast(%x: f32) -> memref<4xf32, strided<[0]>> {
  %a = memref.alloc() : memref<f32>
  memref.store %x, %a[] : memref<f32>
  %v = memref.reinterpret_cast %a to offset: [0], sizes: [4], strides: [0] : memref<f32> to memref<4xf32, strided<[0]>>
  return %v : memref<4xf32, strided<[0]>>
}
