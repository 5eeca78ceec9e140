func.func @f(%t: tensor<2xf32>, %e: tensor<0xf32>) -> tensor<2xf32> {
  %r = tensor.concat dim(0) %t, %e : (tensor<2xf32>, tensor<0xf32>) -> tensor<2xf32>
  return %r : tensor<2xf32>
}
