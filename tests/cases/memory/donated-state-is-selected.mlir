// The result may be its own argument. It is copied there once.
// PASSES: bufferize{donate}
// ARGS: _, _, true
// AT-MOST: allocs=1 copied=256
func.func @main(%w: tensor<64xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<64xf32>, %c: i1) -> tensor<64xf32> {
  %n = arith.subf %w, %g : tensor<64xf32>
  %r = arith.select %c, %n, %w : tensor<64xf32>
  return %r : tensor<64xf32>
}
