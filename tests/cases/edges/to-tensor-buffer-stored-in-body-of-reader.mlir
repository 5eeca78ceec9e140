// ARGS: 77.0 -> 1.0
func.func @main(%z: f32) -> f32 {
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<4xf32>)
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  %e = tensor.empty() : tensor<4xf32>
  %g = linalg.map ins(%t : tensor<4xf32>) outs(%e : tensor<4xf32>) (%a: f32, %b: f32) {
    memref.store %z, %m[%c3] : memref<4xf32>
    linalg.yield %a : f32
  }
  %r = tensor.extract %g[%c3] : tensor<4xf32>
  return %r : f32
}
