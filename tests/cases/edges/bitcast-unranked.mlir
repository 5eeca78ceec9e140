func.func @f(%t: tensor<*xf32>) -> tensor<4xi32> {
  %r = tensor.bitcast %t : tensor<*xf32> to tensor<4xi32>
  return %r : tensor<4xi32>
}
