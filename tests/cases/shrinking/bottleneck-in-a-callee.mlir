// The result of @f takes the place of its argument.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _
// AT-MOST: peak=8256
func.func private @f(%a0: tensor<32x64xf32>, %a1: tensor<64x16xf32>, %a2: tensor<16x64xf32>) -> tensor<32x64xf32> {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<32x16xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<32x16xf32>) -> tensor<32x16xf32>
  %v4 = linalg.matmul ins(%a0, %a1 : tensor<32x64xf32>, tensor<64x16xf32>) outs(%v3 : tensor<32x16xf32>) -> tensor<32x16xf32>
  %v5 = tensor.empty() : tensor<32x16xf32>
  %v6 = linalg.sqrt ins(%v4 : tensor<32x16xf32>) outs(%v5 : tensor<32x16xf32>) -> tensor<32x16xf32>
  %v7 = arith.constant 0.0 : f32
  %v8 = tensor.empty() : tensor<32x64xf32>
  %v9 = linalg.fill ins(%v7 : f32) outs(%v8 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v10 = linalg.matmul ins(%v6, %a2 : tensor<32x16xf32>, tensor<16x64xf32>) outs(%v9 : tensor<32x64xf32>) -> tensor<32x64xf32>
  return %v10 : tensor<32x64xf32>
}
func.func @main(%a0: tensor<32x64xf32>, %a1: tensor<64x16xf32>, %a2: tensor<16x64xf32>) -> (tensor<32x64xf32>) {
  %v1 = tensor.empty() : tensor<32x64xf32>
  %v2 = linalg.sqrt ins(%a0 : tensor<32x64xf32>) outs(%v1 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v3 = func.call @f(%v2, %a1, %a2) : (tensor<32x64xf32>, tensor<64x16xf32>, tensor<16x64xf32>) -> tensor<32x64xf32>
  %v4 = func.call @f(%v3, %a1, %a2) : (tensor<32x64xf32>, tensor<64x16xf32>, tensor<16x64xf32>) -> tensor<32x64xf32>
  return %v4 : tensor<32x64xf32>
}
