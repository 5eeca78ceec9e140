// The caller gives up %a0, so the sum is made in it.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _
// AT-MOST: peak=8256
func.func private @f(%a0: tensor<32x64xf32>, %a1: tensor<64x8xf32>, %a2: tensor<8x64xf32>) -> tensor<32x64xf32> {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<32x8xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<32x8xf32>) -> tensor<32x8xf32>
  %v4 = linalg.matmul ins(%a0, %a1 : tensor<32x64xf32>, tensor<64x8xf32>) outs(%v3 : tensor<32x8xf32>) -> tensor<32x8xf32>
  %v5 = linalg.matmul ins(%v4, %a2 : tensor<32x8xf32>, tensor<8x64xf32>) outs(%a0 : tensor<32x64xf32>) -> tensor<32x64xf32>
  return %v5 : tensor<32x64xf32>
}
func.func @main(%a0: tensor<32x64xf32>, %a1: tensor<64x8xf32>, %a2: tensor<8x64xf32>) -> (tensor<32x64xf32>) {
  %v1 = tensor.empty() : tensor<32x64xf32>
  %v2 = linalg.sqrt ins(%a0 : tensor<32x64xf32>) outs(%v1 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v3 = func.call @f(%v2, %a1, %a2) : (tensor<32x64xf32>, tensor<64x8xf32>, tensor<8x64xf32>) -> tensor<32x64xf32>
  %v4 = func.call @f(%v3, %a1, %a2) : (tensor<32x64xf32>, tensor<64x8xf32>, tensor<8x64xf32>) -> tensor<32x64xf32>
  return %v4 : tensor<32x64xf32>
}
