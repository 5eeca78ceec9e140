// Both convolutions run in one loop.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _
// AT-MOST: peak=1088
func.func @main(%a0: tensor<1x16x16x2xf32>, %a1: tensor<1x1x2x16xf32>, %a2: tensor<1x1x16x1xf32>) -> (tensor<1x16x16x1xf32>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<1x16x16x16xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<1x16x16x16xf32>) -> tensor<1x16x16x16xf32>
  %v4 = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%a0, %a1 : tensor<1x16x16x2xf32>, tensor<1x1x2x16xf32>) outs(%v3 : tensor<1x16x16x16xf32>) -> tensor<1x16x16x16xf32>
  %v5 = tensor.cast %v4 : tensor<1x16x16x16xf32> to tensor<1x16x16x16xf32>
  %v6 = arith.constant 0.0 : f32
  %v7 = tensor.empty() : tensor<1x16x16x1xf32>
  %v8 = linalg.fill ins(%v6 : f32) outs(%v7 : tensor<1x16x16x1xf32>) -> tensor<1x16x16x1xf32>
  %v9 = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%v5, %a2 : tensor<1x16x16x16xf32>, tensor<1x1x16x1xf32>) outs(%v8 : tensor<1x16x16x1xf32>) -> tensor<1x16x16x1xf32>
  return %v9 : tensor<1x16x16x1xf32>
}
