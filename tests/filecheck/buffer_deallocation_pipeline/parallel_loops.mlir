// RUN: xdsl-opt %s -p buffer-deallocation-pipeline | filecheck %s

// Each iteration frees its own buffer. The shared one outlives them all.
func.func @forall(%n: index) {
  %shared = memref.alloc() : memref<f32>
  scf.forall (%i) in (%n) {
    %own = memref.alloc() : memref<f32>
    memref.copy %shared, %own : memref<f32> to memref<f32>
  }
  return
}
// CHECK:        memref.copy
// CHECK-NEXT:   memref.dealloc %own
// CHECK-NEXT: }
// CHECK-NEXT: memref.dealloc %shared
