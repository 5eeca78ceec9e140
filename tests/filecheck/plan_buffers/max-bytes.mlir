// RUN: xdsl-opt %s -p 'plan-buffers{max-bytes=96}' | filecheck %s --check-prefix=FITS
// RUN: not xdsl-opt %s -p 'plan-buffers{max-bytes=95}' 2>&1 | filecheck %s

// FITS: memref<96xi8>

// CHECK:      error: 'func.func' @main needs an arena of 96 bytes, but max-bytes is 95.
// CHECK-SAME: 96 bytes
// CHECK-NEXT: 64 bytes  %wide : memref<16xf32>, first used by 'linalg.fill' (net.py:7:2)
// CHECK-NEXT: 32 bytes  %narrow : memref<8xf32>
// CHECK-NOT:  {{early|Traceback}}
func.func @main(%x: f32) {
  %early = memref.alloc() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%early : memref<4xf32>)
  %narrow = memref.alloc() : memref<8xf32>
  linalg.fill ins(%x : f32) outs(%narrow : memref<8xf32>)
  %wide = memref.alloc() : memref<16xf32> loc("net.py":7:2)
  linalg.fill ins(%x : f32) outs(%wide : memref<16xf32>)
  linalg.fill ins(%x : f32) outs(%narrow : memref<8xf32>)
  return
}
