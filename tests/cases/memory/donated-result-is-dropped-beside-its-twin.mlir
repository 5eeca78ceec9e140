// The two results are equal. The one that is dropped is the donated one.
// PASSES: bufferize{donate},drop-equivalent-buffer-results{modify-public-functions}
// AT-MOST: allocs=1 copied=256
func.func @main(%w: tensor<64xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %n = arith.subf %w, %g : tensor<64xf32>
  return %n, %n : tensor<64xf32>, tensor<64xf32>
}
