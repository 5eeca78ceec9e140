// Only the result needs a buffer.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _
// AT-MOST: peak=320
func.func @main(%a0: tensor<1x64xf32>, %a1: tensor<96x64xf32>) -> (tensor<1x80xf32>) {
  %v1 = tensor.empty() : tensor<64x96xf32>
  %v2 = linalg.transpose ins(%a1 : tensor<96x64xf32>) outs(%v1 : tensor<64x96xf32>) permutation = [1, 0]
  %v3 = tensor.extract_slice %v2[0, 8] [64, 80] [1, 1] : tensor<64x96xf32> to tensor<64x80xf32>
  %v4 = arith.constant 0.0 : f32
  %v5 = tensor.empty() : tensor<1x80xf32>
  %v6 = linalg.fill ins(%v4 : f32) outs(%v5 : tensor<1x80xf32>) -> tensor<1x80xf32>
  %v7 = linalg.matmul ins(%a0, %v3 : tensor<1x64xf32>, tensor<64x80xf32>) outs(%v6 : tensor<1x80xf32>) -> tensor<1x80xf32>
  return %v7 : tensor<1x80xf32>
}
