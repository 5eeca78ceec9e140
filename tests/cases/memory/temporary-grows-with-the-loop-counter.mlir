// One buffer with room for the last trip serves all.
// PASSES: bufferize
// ARGS: 16x8, 3
// ARGS: 16x8, 9
// AT-MOST: allocs=1 copied=0 peak=320
func.func @main(%w: tensor<?x8xf32>, %k: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %z = arith.constant 0.0 : f32
  %r = scf.for %i = %c1 to %k step %c1 iter_args(%s = %z) -> f32 {
    %p = tensor.extract_slice %w[0, 0] [%i, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
    %a = math.sin %p : tensor<?x8xf32>
    %o = tensor.extract %a[%c0, %c1] : tensor<?x8xf32>
    %t = arith.addf %o, %s : f32
    scf.yield %t : f32
  }
  return %r : f32
}
