// ARGS: 2.0 -> 4.0
func.func @work(%out: memref<16xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %t = memref.alloc() {alignment = 64} : memref<16xf32>
  %v = vector.broadcast %x : f32 to vector<16xf32>
  %w = arith.addf %v, %v : vector<16xf32>
  vector.store %w, %t[%c0] {alignment = 64} : memref<16xf32>, vector<16xf32>
  memref.copy %t, %out : memref<16xf32> to memref<16xf32>
  return
}
func.func @main(%x: f32) -> f32 {
  %c4 = arith.constant 4 : index
  %b = memref.alloc() {alignment = 64} : memref<128xi8>
  %o = memref.view %b[%c4][] : memref<128xi8> to memref<16xf32>
  call @work(%o, %x) : (memref<16xf32>, f32) -> ()
  %r = memref.load %o[%c4] : memref<16xf32>
  return %r : f32
}
