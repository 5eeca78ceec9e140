// ARGS: 1.0, 9.0 -> 1.0
func.func private @both(%x: f32) -> (tensor<4xf32>, memref<4xf32>) {
  %m = memref.alloc() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%m : memref<4xf32>)
  %t = bufferization.to_tensor %m : memref<4xf32> to tensor<4xf32>
  return %t, %m : tensor<4xf32>, memref<4xf32>
}
func.func @main(%x: f32, %y: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %t, %m = call @both(%x) : (f32) -> (tensor<4xf32>, memref<4xf32>)
  memref.store %y, %m[%c0] : memref<4xf32>
  %v = tensor.extract %t[%c0] : tensor<4xf32>
  return %v : f32
}
