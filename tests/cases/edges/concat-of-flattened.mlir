func.func @main(%a: tensor<2x3xf32>, %b: tensor<4xf32>) -> tensor<10xf32> {
  %e = tensor.empty() : tensor<2x3xf32>
  %x = linalg.exp ins(%a : tensor<2x3xf32>) outs(%e : tensor<2x3xf32>) -> tensor<2x3xf32>
  %flat = tensor.collapse_shape %x [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  %r = tensor.concat dim(0) %flat, %b : (tensor<6xf32>, tensor<4xf32>) -> tensor<10xf32>
  return %r : tensor<10xf32>
}
