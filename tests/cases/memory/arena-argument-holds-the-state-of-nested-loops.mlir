// The buffers that the outer loop swaps lie in the arena too.
// PASSES: bufferize{arena=true arena-mode=arg}
// ARGS: _, _, 2
// ARGS: _, _, 5
// AT-MOST: allocs=0 copied=0 peak=192
func.func @main(%w: tensor<4x4xf32>, %g: tensor<4x4xf32>, %k: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zz = arith.constant dense<0.0> : tensor<4x4xf32>
  %r = scf.for %i = %c0 to %k step %c1 iter_args(%a = %w) -> tensor<4x4xf32> {
    %q = scf.for %j = %c0 to %k step %c1 iter_args(%b = %a) -> tensor<4x4xf32> {
      %n = linalg.matmul ins(%b, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%zz : tensor<4x4xf32>) -> tensor<4x4xf32>
      %t = math.tanh %n : tensor<4x4xf32>
      scf.yield %t : tensor<4x4xf32>
    }
    scf.yield %q : tensor<4x4xf32>
  }
  %x = tensor.extract %r[%c0, %c0] : tensor<4x4xf32>
  return %x : f32
}
