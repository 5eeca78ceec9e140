// Each element is read from the initial tensor, where no earlier iteration has written.
// AT-MOST: allocs=1 copied=0
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %e = tensor.empty() : tensor<8xf32>
  %init = linalg.exp ins(%x : tensor<8xf32>) outs(%e : tensor<8xf32>) -> tensor<8xf32>
  %r = scf.for %i = %c0 to %c8 step %c1 iter_args(%o = %init) -> tensor<8xf32> {
    %v = tensor.extract %init[%i] : tensor<8xf32>
    %m = arith.mulf %v, %v : f32
    %n = tensor.insert %m into %o[%i] : tensor<8xf32>
    scf.yield %n : tensor<8xf32>
  }
  return %r : tensor<8xf32>
}
