// Two dense layers with a ReLU between them. The result goes into the caller's buffer.
func.func private @hidden_layer(%x: tensor<1x4xf32>) -> tensor<1x3xf32> {
  %weights = arith.constant dense<[[1.0, 0.0, 2.0, -1.0], [0.0, -3.0, 1.0, 0.0],
                                   [2.0, 1.0, 0.0, 1.0]]> : tensor<3x4xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x3xf32>
  %empty = tensor.empty() : tensor<4x3xf32>
  %turned = linalg.transpose ins(%weights : tensor<3x4xf32>) outs(%empty : tensor<4x3xf32>)
      permutation = [1, 0]
  %sums = linalg.matmul ins(%x, %turned : tensor<1x4xf32>, tensor<4x3xf32>)
      outs(%zeros : tensor<1x3xf32>) -> tensor<1x3xf32>
  %relu = linalg.max ins(%sums, %zeros : tensor<1x3xf32>, tensor<1x3xf32>)
      outs(%sums : tensor<1x3xf32>) -> tensor<1x3xf32>
  return %relu : tensor<1x3xf32>
}

func.func @predict(%x: tensor<1x4xf32>, %y: memref<1x2xf32>) {
  %weights = arith.constant dense<[[1.0, 2.0], [5.0, 7.0], [1.0, -1.0]]> : tensor<3x2xf32>
  %zeros = arith.constant dense<0.0> : tensor<1x2xf32>
  %hidden = func.call @hidden_layer(%x) : (tensor<1x4xf32>) -> tensor<1x3xf32>
  %result = linalg.matmul ins(%hidden, %weights : tensor<1x3xf32>, tensor<3x2xf32>)
      outs(%zeros : tensor<1x2xf32>) -> tensor<1x2xf32>
  bufferization.materialize_in_destination %result in restrict writable %y
      : (tensor<1x2xf32>, memref<1x2xf32>) -> ()
  return
}
