// RUN: xdsl-opt %s --split-input-file -p elevate-allocs-to-globals --print-debuginfo | filecheck %s

// The global has an unused name, and the alignment, memory space and location of the allocation.
// CHECK: memref.global "private" @global_alloc_1 : memref<4xi32, 3 : i32> = uninitialized {alignment = 128 : i64} loc("model.py":2:1)
// CHECK-NEXT: @main
// CHECK-NEXT: %m = memref.get_global @global_alloc_1 : memref<4xi32, 3 : i32> loc("model.py":2:1)
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: return
func.func private @global_alloc()
func.func @main(%x: i32, %c: i1) {
  %m = memref.alloc() {alignment = 128 : i64} : memref<4xi32, 3 : i32> loc("model.py":2:1)
  linalg.fill ins(%x : i32) outs(%m : memref<4xi32, 3 : i32>)
  %view = memref.cast %m : memref<4xi32, 3 : i32> to memref<?xi32, 3 : i32>
  scf.if %c {
    memref.dealloc %view : memref<?xi32, 3 : i32>
  }
  return
}

// -----

// A global goes into the module of its function.
// CHECK: module @inner {
// CHECK-NEXT: memref.global "private" @global_alloc :
// CHECK-NEXT: @nested
// CHECK: memref.global "private" @global_alloc :
// CHECK-NEXT: @outer
builtin.module @inner {
  func.func @nested() {
    %m = memref.alloc() : memref<i32>
    return
  }
}
func.func @outer() {
  %m = memref.alloc() : memref<i32>
  return
}
