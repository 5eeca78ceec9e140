// Each row is read from the initial tensor, where no earlier iteration has written.
// AT-MOST: allocs=1 copied=0
func.func @main(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %z = arith.constant 0.0 : f32
  %e = tensor.empty() : tensor<8x4xf32>
  %init = linalg.exp ins(%x : tensor<8x4xf32>) outs(%e : tensor<8x4xf32>) -> tensor<8x4xf32>
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%o = %init) -> tensor<8x4xf32> {
    %v = vector.transfer_read %init[%i, %c0], %z {in_bounds = [true]} : tensor<8x4xf32>, vector<4xf32>
    %m = arith.mulf %v, %v : vector<4xf32>
    %n = vector.transfer_write %m, %o[%i, %c0] {in_bounds = [true]} : vector<4xf32>, tensor<8x4xf32>
    scf.yield %n : tensor<8x4xf32>
  }
  return %r : tensor<8x4xf32>
}
