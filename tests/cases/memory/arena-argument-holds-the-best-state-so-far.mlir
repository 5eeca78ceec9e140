// Three buffers of a dynamic size serve the current state and the best one.
// PASSES: bufferize{arena=true arena-mode=arg}
// ARGS: 8, 3
// ARGS: 8, 9
// AT-MOST: allocs=0 copied=0 peak=192
func.func @main(%w: tensor<?xf32>, %k: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %i = %c0 to %k step %c1 iter_args(%s = %w, %best = %w) -> (tensor<?xf32>, tensor<?xf32>) {
    %n = math.sin %s : tensor<?xf32>
    %m = arith.remui %i, %c3 : index
    %c = arith.cmpi eq, %m, %c0 : index
    %o = scf.if %c -> tensor<?xf32> { scf.yield %n : tensor<?xf32> } else { scf.yield %best : tensor<?xf32> }
    scf.yield %n, %o : tensor<?xf32>, tensor<?xf32>
  }
  %x = tensor.extract %r#1[%c1] : tensor<?xf32>
  return %x : f32
}
