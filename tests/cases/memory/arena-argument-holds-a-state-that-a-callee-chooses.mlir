// Only the result is allocated.
// PASSES: bufferize{arena=true arena-mode=arg}
// ARGS: _, _, 3
// ARGS: _, _, 9
// AT-MOST: allocs=1 copied=256 peak=768
func.func private @step(%s: tensor<8x8xf32>, %g: tensor<8x8xf32>, %c: i1) -> tensor<8x8xf32> {
  %r = scf.if %c -> tensor<8x8xf32> {
    %zz = arith.constant dense<0.0> : tensor<8x8xf32>
    %n = linalg.matmul ins(%s, %g : tensor<8x8xf32>, tensor<8x8xf32>) outs(%zz : tensor<8x8xf32>) -> tensor<8x8xf32>
    scf.yield %n : tensor<8x8xf32>
  } else { scf.yield %s : tensor<8x8xf32> }
  return %r : tensor<8x8xf32>
}
func.func @main(%w: tensor<8x8xf32>, %g: tensor<8x8xf32>, %k: index) -> tensor<8x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = scf.for %i = %c0 to %k step %c1 iter_args(%s = %w) -> tensor<8x8xf32> {
    %m = arith.remui %i, %c2 : index
    %c = arith.cmpi eq, %m, %c0 : index
    %o = func.call @step(%s, %g, %c) : (tensor<8x8xf32>, tensor<8x8xf32>, i1) -> tensor<8x8xf32>
    scf.yield %o : tensor<8x8xf32>
  }
  return %r : tensor<8x8xf32>
}
