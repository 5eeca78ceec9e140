// Six fixed buffers serve any number of trips.
// PASSES: bufferize
// ARGS: _, 3
// ARGS: _, 12
// AT-MOST: allocs=6 copied=0 peak=192
func.func @main(%w: tensor<8xf32>, %k: index) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:5 = scf.for %i = %c0 to %k step %c1 iter_args(%a = %w, %b = %w, %c = %w, %d = %w, %e = %w) -> (tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>) {
    %n = arith.addf %a, %e : tensor<8xf32>
    scf.yield %n, %a, %b, %c, %d : tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>
  }
  return %r#0 : tensor<8xf32>
}
