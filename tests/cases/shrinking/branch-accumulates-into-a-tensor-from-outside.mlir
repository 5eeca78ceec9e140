// Nothing needs %v2 after the branch, so the sum is made in it.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _, true
// AT-MOST: peak=8256
func.func @main(%a0: tensor<32x64xf32>, %a1: tensor<64x8xf32>, %a2: tensor<8x64xf32>, %cond: i1) -> (tensor<32x64xf32>) {
  %v1 = tensor.empty() : tensor<32x64xf32>
  %v2 = linalg.sqrt ins(%a0 : tensor<32x64xf32>) outs(%v1 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v3 = scf.if %cond -> tensor<32x64xf32> {
    %w1 = arith.constant 0.0 : f32
    %w2 = tensor.empty() : tensor<32x8xf32>
    %w3 = linalg.fill ins(%w1 : f32) outs(%w2 : tensor<32x8xf32>) -> tensor<32x8xf32>
    %w4 = linalg.matmul ins(%v2, %a1 : tensor<32x64xf32>, tensor<64x8xf32>) outs(%w3 : tensor<32x8xf32>) -> tensor<32x8xf32>
    %w5 = linalg.matmul ins(%w4, %a2 : tensor<32x8xf32>, tensor<8x64xf32>) outs(%v2 : tensor<32x64xf32>) -> tensor<32x64xf32>
    scf.yield %w5 : tensor<32x64xf32>
  } else { scf.yield %v2 : tensor<32x64xf32> }
  return %v3 : tensor<32x64xf32>
}
