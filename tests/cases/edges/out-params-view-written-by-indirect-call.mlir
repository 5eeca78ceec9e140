// PASSES: buffer-results-to-out-params
// ARGS: 5.0 -> 5.0
func.func private @tail(%m: memref<4xf32>) -> memref<2xf32, strided<[1], offset: 2>> {
  %v = memref.subview %m[2] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: 2>>
  return %v : memref<2xf32, strided<[1], offset: 2>>
}
func.func private @set(%v: memref<2xf32, strided<[1], offset: 2>>, %x: f32) {
  linalg.fill ins(%x : f32) outs(%v : memref<2xf32, strided<[1], offset: 2>>)
  return
}
func.func @main(%x: f32) -> f32 {
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloca() : memref<4xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<4xf32>)
  %v = call @tail(%m) : (memref<4xf32>) -> memref<2xf32, strided<[1], offset: 2>>
  %f = constant @set : (memref<2xf32, strided<[1], offset: 2>>, f32) -> ()
  call_indirect %f(%v, %x) : (memref<2xf32, strided<[1], offset: 2>>, f32) -> ()
  %r = memref.load %m[%c3] : memref<4xf32>
  return %r : f32
}
