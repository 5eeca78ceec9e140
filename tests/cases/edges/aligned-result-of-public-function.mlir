// The store relies on the allocation's alignment, which an outside caller's buffer may lack.
// PASSES: buffer-results-to-out-params{hoist-static-allocs modify-public-functions}
// ARGS: 7
func.func private @fill(%x: i32) -> memref<2xi32> {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() {alignment = 64 : i64} : memref<2xi32>
  %v = vector.broadcast %x : i32 to vector<2xi32>
  vector.store %v, %m[%c0] {alignment = 64 : i64} : memref<2xi32>, vector<2xi32>
  return %m : memref<2xi32>
}
func.func @main(%x: i32) -> memref<2xi32> {
  %m = call @fill(%x) : (i32) -> memref<2xi32>
  return %m : memref<2xi32>
}
