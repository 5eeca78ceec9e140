func.func @main(%x: tensor<3x4xf32>) -> tensor<3x4xf32> {
  %zeros = arith.constant dense<0.0> : tensor<1x4xf32>
  %y = tensor.insert_slice %zeros into %x[0, 0] [1, 4] [1, 1] : tensor<1x4xf32> into tensor<3x4xf32>
  return %y : tensor<3x4xf32>
}
