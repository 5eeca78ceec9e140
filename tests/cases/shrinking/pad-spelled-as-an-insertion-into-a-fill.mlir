// It needs no more than with a tensor.pad.
// PASSES: shrink-temporaries,bufferize{arena=true}
// ARGS: _, _, _
// AT-MOST: peak=11392
func.func @main(%a0: tensor<1x32x32x2xf32>, %a1: tensor<1x1x2x8xf32>, %a2: tensor<3x3x8x1xf32>) -> (tensor<1x32x32x1xf32>) {
  %v1 = arith.constant 0.0 : f32
  %v2 = tensor.empty() : tensor<1x32x32x8xf32>
  %v3 = linalg.fill ins(%v1 : f32) outs(%v2 : tensor<1x32x32x8xf32>) -> tensor<1x32x32x8xf32>
  %v4 = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%a0, %a1 : tensor<1x32x32x2xf32>, tensor<1x1x2x8xf32>) outs(%v3 : tensor<1x32x32x8xf32>) -> tensor<1x32x32x8xf32>
  %v5 = arith.constant 0.0 : f32
  %v6 = tensor.empty() : tensor<1x34x34x8xf32>
  %v7 = linalg.fill ins(%v5 : f32) outs(%v6 : tensor<1x34x34x8xf32>) -> tensor<1x34x34x8xf32>
  %v8 = tensor.insert_slice %v4 into %v7[0,1,1,0] [1,32,32,8] [1,1,1,1] : tensor<1x32x32x8xf32> into tensor<1x34x34x8xf32>
  %v9 = arith.constant 0.0 : f32
  %v10 = tensor.empty() : tensor<1x32x32x1xf32>
  %v11 = linalg.fill ins(%v9 : f32) outs(%v10 : tensor<1x32x32x1xf32>) -> tensor<1x32x32x1xf32>
  %v12 = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>} ins(%v8, %a2 : tensor<1x34x34x8xf32>, tensor<3x3x8x1xf32>) outs(%v11 : tensor<1x32x32x1xf32>) -> tensor<1x32x32x1xf32>
  return %v12 : tensor<1x32x32x1xf32>
}
