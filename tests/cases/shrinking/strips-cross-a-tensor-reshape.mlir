// One row before the reshape is two rows after it.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _
// AT-MOST: peak=896
func.func @main(%a0: tensor<24x8xf32>, %a1: tensor<8x64xf32>, %a2: tensor<32x4xf32>) -> (tensor<48x4xf32>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<24x64xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<24x64xf32>) -> tensor<24x64xf32>
  %v4 = linalg.matmul ins(%a0, %a1 : tensor<24x8xf32>, tensor<8x64xf32>) outs(%v3 : tensor<24x64xf32>) -> tensor<24x64xf32>
  %v5 = arith.constant dense<[48, 32]> : tensor<2xi64>
  %v6 = tensor.reshape %v4(%v5) : (tensor<24x64xf32>, tensor<2xi64>) -> tensor<48x32xf32>
  %v7 = arith.constant 0.0 : f32
  %v8 = tensor.empty() : tensor<48x4xf32>
  %v9 = linalg.fill ins(%v7 : f32) outs(%v8 : tensor<48x4xf32>) -> tensor<48x4xf32>
  %v10 = linalg.matmul ins(%v6, %a2 : tensor<48x32xf32>, tensor<32x4xf32>) outs(%v9 : tensor<48x4xf32>) -> tensor<48x4xf32>
  return %v10 : tensor<48x4xf32>
}
