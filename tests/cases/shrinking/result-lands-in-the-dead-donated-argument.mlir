// The result needs no buffer without strips, and must need none with them.
// PASSES: shrink-temporaries,bufferize{arena=true donate=true}
// ARGS: _, _, _
// AT-MOST: peak=64
func.func @main(%a0: tensor<32x64xf32> {tf.aliasing_output = 0 : i32}, %a1: tensor<64x16xf32>, %a2: tensor<16x64xf32>) -> (tensor<32x64xf32>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<32x16xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<32x16xf32>) -> tensor<32x16xf32>
  %v4 = linalg.matmul ins(%a0, %a1 : tensor<32x64xf32>, tensor<64x16xf32>) outs(%v3 : tensor<32x16xf32>) -> tensor<32x16xf32>
  %v5 = arith.constant 0.0 : f32
  %v6 = tensor.empty() : tensor<32x64xf32>
  %v7 = linalg.fill ins(%v5 : f32) outs(%v6 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v8 = linalg.matmul ins(%v4, %a2 : tensor<32x16xf32>, tensor<16x64xf32>) outs(%v7 : tensor<32x64xf32>) -> tensor<32x64xf32>
  return %v8 : tensor<32x64xf32>
}
