// RUN: xdsl-opt %s --split-input-file -p buffer-deallocation-simplification | filecheck %s

// Two allocations are freed apart, and neither can be the argument.
func.func @apart(%c: i1, %d: i1, %given: memref<f32>) -> i1 {
  %a = memref.alloc() : memref<f32>
  %b = memref.alloc() : memref<f32>
  %kept = bufferization.dealloc (%a, %b : memref<f32>, memref<f32>) if (%c, %d) retain (%given : memref<f32>)
  return %kept : i1
}
// CHECK-LABEL: @apart
// CHECK:       bufferization.dealloc (%a : memref<f32>) if (%c){{$}}
// CHECK-NEXT:  bufferization.dealloc (%b : memref<f32>) if (%d){{$}}
// CHECK-NEXT:  %[[NO:.*]] = arith.constant false
// CHECK-NEXT:  func.return %[[NO]]

// -----

// A view of the buffer is retained, so nothing is freed.
func.func @retained(%c: i1) -> i1 {
  %a = memref.alloc() : memref<2xf32>
  %view = memref.cast %a : memref<2xf32> to memref<?xf32>
  %kept = bufferization.dealloc (%a : memref<2xf32>) if (%c) retain (%view : memref<?xf32>)
  return %kept : i1
}
// CHECK-LABEL: @retained
// CHECK-NOT:   dealloc
// CHECK:       func.return %c

// -----

// Arguments may be one buffer: they stay together, but for a repeat and a false condition.
func.func @arguments(%c: i1, %d: i1, %x: memref<f32>, %y: memref<f32>, %z: memref<f32>) {
  %no = arith.constant false
  bufferization.dealloc (%x, %y, %x, %z : memref<f32>, memref<f32>, memref<f32>, memref<f32>) if (%c, %c, %d, %no)
  return
}
// CHECK-LABEL: @arguments
// CHECK-NEXT:  %[[EITHER:.*]] = arith.ori %c, %d
// CHECK-NEXT:  bufferization.dealloc (%x, %y : memref<f32>, memref<f32>) if (%[[EITHER]], %c)
