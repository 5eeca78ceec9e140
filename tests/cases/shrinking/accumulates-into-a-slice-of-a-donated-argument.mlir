// The sum is made in its slice, so strips must not give it a buffer.
// PASSES: shrink-temporaries,bufferize{arena=true donate=true}
// ARGS: _, _, _
// AT-MOST: peak=64
func.func @main(%a0: tensor<64x64xf32> {tf.aliasing_output = 0 : i32}, %a1: tensor<64x8xf32>, %a2: tensor<8x64xf32>) -> (tensor<64x64xf32>) {
  %v1 = tensor.extract_slice %a0[8, 0] [32, 64] [1, 1] : tensor<64x64xf32> to tensor<32x64xf32>
  %v2 = arith.constant 0.0 : f32
  %v3 = tensor.empty() : tensor<32x8xf32>
  %v4 = linalg.fill ins(%v2 : f32) outs(%v3 : tensor<32x8xf32>) -> tensor<32x8xf32>
  %v5 = linalg.matmul ins(%v1, %a1 : tensor<32x64xf32>, tensor<64x8xf32>) outs(%v4 : tensor<32x8xf32>) -> tensor<32x8xf32>
  %v6 = linalg.matmul ins(%v5, %a2 : tensor<32x8xf32>, tensor<8x64xf32>) outs(%v1 : tensor<32x64xf32>) -> tensor<32x64xf32>
  %v7 = tensor.insert_slice %v6 into %a0[8, 0] [32, 64] [1, 1] : tensor<32x64xf32> into tensor<64x64xf32>
  return %v7 : tensor<64x64xf32>
}
