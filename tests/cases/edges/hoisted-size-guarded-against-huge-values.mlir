// ARGS: 1000000000000 -> 1.0
func.func @main(%n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %limit = arith.constant 1024 : index
  %one = arith.constant 1.0 : f32
  %small = arith.cmpi ult, %n, %limit : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %one) -> f32 {
    %y = scf.if %small -> f32 {
      %m = memref.alloc(%n) : memref<?xf32>
      linalg.fill ins(%s : f32) outs(%m : memref<?xf32>)
      %v = memref.load %m[%c0] : memref<?xf32>
      scf.yield %v : f32
    } else {
      scf.yield %s : f32
    }
    scf.yield %y : f32
  }
  return %r : f32
}
