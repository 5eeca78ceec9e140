// The next state takes the place of the last.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _
// AT-MOST: peak=8256
func.func @main(%a0: tensor<32x64xf32>, %a1: tensor<64x16xf32>, %a2: tensor<16x64xf32>) -> (tensor<32x64xf32>) {
  %v1 = tensor.empty() : tensor<32x64xf32>
  %v2 = linalg.sqrt ins(%a0 : tensor<32x64xf32>) outs(%v1 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v3 = arith.constant 0 : index
  %v4 = arith.constant 2 : index
  %v5 = arith.constant 1 : index
  %v6 = scf.for %it = %v3 to %v4 step %v5 iter_args(%s = %v2) -> tensor<32x64xf32> {
    %w1 = arith.constant 0.0 : f32
    %w2 = tensor.empty() : tensor<32x16xf32>
    %w3 = linalg.fill ins(%w1 : f32) outs(%w2 : tensor<32x16xf32>) -> tensor<32x16xf32>
    %w4 = linalg.matmul ins(%s, %a1 : tensor<32x64xf32>, tensor<64x16xf32>) outs(%w3 : tensor<32x16xf32>) -> tensor<32x16xf32>
    %w5 = tensor.empty() : tensor<32x16xf32>
    %w6 = linalg.sqrt ins(%w4 : tensor<32x16xf32>) outs(%w5 : tensor<32x16xf32>) -> tensor<32x16xf32>
    %w7 = arith.constant 0.0 : f32
    %w8 = tensor.empty() : tensor<32x64xf32>
    %w9 = linalg.fill ins(%w7 : f32) outs(%w8 : tensor<32x64xf32>) -> tensor<32x64xf32>
    %w10 = linalg.matmul ins(%w6, %a2 : tensor<32x16xf32>, tensor<16x64xf32>) outs(%w9 : tensor<32x64xf32>) -> tensor<32x64xf32>
    scf.yield %w10 : tensor<32x64xf32>
  }
  return %v6 : tensor<32x64xf32>
}
