// PASSES: buffer-deallocation-pipeline
// ARGS: true, 7 -> 7
func.func private @given_or_new(%c: i1, %a: memref<i32>) -> memref<i32> {
  %r = scf.if %c -> memref<i32> {
    scf.yield %a : memref<i32>
  } else {
    %n = memref.alloc() : memref<i32>
    scf.yield %n : memref<i32>
  }
  return %r : memref<i32>
}
func.func @main(%c: i1, %x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %a = memref.alloc() : memref<i32>
  memref.store %zero, %a[] : memref<i32>
  %h = call @given_or_new(%c, %a) : (i1, memref<i32>) -> memref<i32>
  memref.store %x, %h[] : memref<i32>
  %r = memref.load %a[] : memref<i32>
  return %r : i32
}
