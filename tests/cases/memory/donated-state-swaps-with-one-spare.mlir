// A product cannot overwrite its input, so the donated argument takes turns with one new buffer.
// PASSES: bufferize{donate}
// ARGS: _, _, 2
// ARGS: _, _, 5
// AT-MOST: allocs=1 copied=64
func.func @main(%w: tensor<4x4xf32> {tf.aliasing_output = 0 : i32}, %g: tensor<4x4xf32>, %k: index) -> tensor<4x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zz = arith.constant dense<0.0> : tensor<4x4xf32>
  %q = scf.for %j = %c0 to %k step %c1 iter_args(%b = %w) -> tensor<4x4xf32> {
      %n = linalg.matmul ins(%b, %g : tensor<4x4xf32>, tensor<4x4xf32>) outs(%zz : tensor<4x4xf32>) -> tensor<4x4xf32>
      scf.yield %n : tensor<4x4xf32>
  }
  return %q : tensor<4x4xf32>
}
