// ARGS: 77.0 -> 1.0
func.func @main(%z: f32) -> f32 {
  %c3 = arith.constant 3 : index
  %one = arith.constant 1.0 : f32
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%one : f32) outs(%m : memref<4xf32>)
  %um = memref.cast %m : memref<4xf32> to memref<*xf32>
  %u = bufferization.to_tensor %um : memref<*xf32> to tensor<*xf32>
  memref.store %z, %m[%c3] : memref<4xf32>
  %t = tensor.cast %u : tensor<*xf32> to tensor<4xf32>
  %r = tensor.extract %t[%c3] : tensor<4xf32>
  return %r : f32
}
