// A loop computes each new state over the old one, in the donated argument.
// PASSES: bufferize{donate}
// ARGS: _, _, 5
// ARGS: _, _, 0
// AT-MOST: allocs=0 copied=0
func.func @main(%w: tensor<64xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<64xf32>, %k: index) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %k step %c1 iter_args(%s = %w) -> tensor<64xf32> {
    %e = tensor.empty() : tensor<64xf32>
    %n = linalg.sub ins(%s, %g : tensor<64xf32>, tensor<64xf32>) outs(%e : tensor<64xf32>) -> tensor<64xf32>
    scf.yield %n : tensor<64xf32>
  }
  return %r : tensor<64xf32>
}
