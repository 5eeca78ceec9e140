// One branch computes the new state in the donated argument, and the other does nothing.
// PASSES: bufferize{donate}
// ARGS: _, _, true
// ARGS: _, _, false
// AT-MOST: allocs=0 copied=0
func.func @main(%w: tensor<64xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<64xf32>, %c: i1) -> tensor<64xf32> {
  %r = scf.if %c -> tensor<64xf32> {
    %e = tensor.empty() : tensor<64xf32>
    %n = linalg.sub ins(%w, %g : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) -> tensor<64xf32>
    scf.yield %n : tensor<64xf32>
  } else { scf.yield %w : tensor<64xf32> }
  return %r : tensor<64xf32>
}
