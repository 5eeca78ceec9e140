// The first result of @layer is a temporary of @main.
// PASSES: bufferize{arena=true arena-mode=arg}
// AT-MOST: allocs=1 copied=0 peak=3072
func.func @layer(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %zz = arith.constant dense<0.0> : tensor<16x16xf32>
  %a = linalg.matmul ins(%x, %x : tensor<16x16xf32>, tensor<16x16xf32>) outs(%zz : tensor<16x16xf32>) -> tensor<16x16xf32>
  %b = linalg.matmul ins(%a, %x : tensor<16x16xf32>, tensor<16x16xf32>) outs(%zz : tensor<16x16xf32>) -> tensor<16x16xf32>
  return %b : tensor<16x16xf32>
}
func.func @main(%x: tensor<16x16xf32>) -> tensor<16x16xf32> {
  %a = call @layer(%x) : (tensor<16x16xf32>) -> tensor<16x16xf32>
  %b = call @layer(%a) : (tensor<16x16xf32>) -> tensor<16x16xf32>
  return %b : tensor<16x16xf32>
}
