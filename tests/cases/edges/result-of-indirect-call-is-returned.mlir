// No free is needed as long as the result is returned. A copy of it would need one.
// PASSES: buffer-results-to-out-params{modify-public-functions}
// ARGS: 7
func.func private @make(%x: i32) -> memref<2xi32> {
  %m = memref.alloc() : memref<2xi32>
  linalg.fill ins(%x : i32) outs(%m : memref<2xi32>)
  return %m : memref<2xi32>
}
func.func @main(%x: i32) -> memref<2xi32> {
  %f = func.constant @make : (i32) -> memref<2xi32>
  %m = func.call_indirect %f(%x) : (i32) -> memref<2xi32>
  return %m : memref<2xi32>
}
