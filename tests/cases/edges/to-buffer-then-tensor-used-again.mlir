// ARGS: 1 -> 4.0
func.func @main(%i: index) -> f32 {
  %t = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %m = bufferization.to_buffer %t read_only : tensor<2xf32> to memref<2xf32>
  %a = memref.load %m[%i] : memref<2xf32>
  %b = tensor.extract %t[%i] : tensor<2xf32>
  %r = arith.addf %a, %b : f32
  return %r : f32
}
