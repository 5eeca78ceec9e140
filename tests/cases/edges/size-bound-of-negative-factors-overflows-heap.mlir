// ARGS: -40 -> 1.0
// PASSES: bufferize
func.func @main(%x: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%s = %one) -> f32 {
    %y = arith.addi %x, %i : index
    %d = arith.minsi %y, %c2 : index
    %n = arith.muli %d, %d : index
    %e = tensor.empty(%n) : tensor<?xf32>
    %f = linalg.fill ins(%s : f32) outs(%e : tensor<?xf32>) -> tensor<?xf32>
    %v = tensor.extract %f[%i] : tensor<?xf32>
    scf.yield %v : f32
  }
  return %r : f32
}
