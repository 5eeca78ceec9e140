// ARGS: 0.0 -> 5.0
func.func @main(%x: f32) -> f32 {
  %c1 = arith.constant 1 : index
  %t = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]> : tensor<3x3xf32>
  %k = arith.constant dense<3> : tensor<1xindex>
  %s = tensor.extract_slice %t[0, 1] [3, 1] [1, 1] : tensor<3x3xf32> to tensor<3x1xf32>
  %u = tensor.cast %s : tensor<3x1xf32> to tensor<*xf32>
  %v = tensor.cast %u : tensor<*xf32> to tensor<*xf32>
  %r = tensor.reshape %v(%k) : (tensor<*xf32>, tensor<1xindex>) -> tensor<3xf32>
  %e = tensor.extract %r[%c1] : tensor<3xf32>
  return %e : f32
}
