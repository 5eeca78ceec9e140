// RUN: xdsl-opt %s --split-input-file -p plan-buffers | filecheck %s

// Each of the 3 iterations has its own 16 bytes of the function's arena.
// CHECK-LABEL: @counted
// CHECK:       %arena = memref.alloc() {{.*}} memref<48xi8>
// CHECK:       scf.forall (%i)
// CHECK-NOT:   memref.alloc
// CHECK:       [[STRIDE:%\w+]] = arith.constant 16 : index
// CHECK-NEXT:  [[OFFSET:%\w+]] = arith.muli %i, [[STRIDE]]
// CHECK-NEXT:  %a = memref.view %per_iteration[[[OFFSET]]][]
func.func @counted(%in: memref<4xf32>) {
  scf.forall (%i) in (3) {
    %a = memref.alloc() : memref<4xf32>
    memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  }
  return
}

// -----

// With an unknown number of iterations, each allocates one arena.
// CHECK-LABEL: @uncounted
// CHECK-NEXT:  scf.forall
// CHECK-NEXT:  %arena = memref.alloc() {{.*}} memref<32xi8>
// CHECK:       memref.dealloc %arena
// CHECK-NEXT:  }
func.func @uncounted(%n: index) {
  scf.forall (%i) in (%n) {
    %a = memref.alloc() : memref<4xf32>
    %b = memref.alloc() : memref<4xf32>
    memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  }
  return
}
