// The loop frees its old state itself.
// PASSES: bufferize{arena=true arena-mode=arg}
// ARGS: _, 3
// ARGS: _, 9
// AT-MOST: allocs=0 peak=128
func.func @main(%m: memref<4x4xf32>, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloc() : memref<4x4xf32>
  memref.copy %m, %a : memref<4x4xf32> to memref<4x4xf32>
  %r = scf.for %i = %c0 to %k step %c1 iter_args(%s = %a) -> memref<4x4xf32> {
    %n = memref.alloc() : memref<4x4xf32>
    linalg.transpose ins(%s : memref<4x4xf32>) outs(%n : memref<4x4xf32>) permutation = [1, 0]
    memref.dealloc %s : memref<4x4xf32>
    scf.yield %n : memref<4x4xf32>
  }
  memref.copy %r, %m : memref<4x4xf32> to memref<4x4xf32>
  memref.dealloc %r : memref<4x4xf32>
  return
}
