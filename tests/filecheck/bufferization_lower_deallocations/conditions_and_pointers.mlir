// RUN: xdsl-opt %s --split-input-file -p bufferization-lower-deallocations | filecheck %s

// Allocations need no comparison, and a true condition needs no branch.
func.func @allocations(%c: i1) {
  %yes = arith.constant true
  %a = memref.alloc() : memref<f32>
  %b = memref.alloc() : memref<f32>
  bufferization.dealloc (%a, %b : memref<f32>, memref<f32>) if (%yes, %c)
  return
}
// CHECK-LABEL: @allocations
// CHECK:       %b = memref.alloc
// CHECK-NEXT:  memref.dealloc %a
// CHECK-NEXT:  scf.if %c
// CHECK-NEXT:    memref.dealloc %b

// -----

// The check is in line: there is no helper function, and no array.
func.func @retained(%c: i1, %x: memref<f32>, %y: memref<f32>) -> i1 {
  %kept = bufferization.dealloc (%x : memref<f32>) if (%c) retain (%y : memref<f32>)
  return %kept : i1
}
// CHECK-LABEL: @retained
// CHECK-NEXT:  %[[X:.*]] = memref.extract_aligned_pointer_as_index %x
// CHECK-NEXT:  %[[Y:.*]] = memref.extract_aligned_pointer_as_index %y
// CHECK-NEXT:  %[[SAME:.*]] = arith.cmpi eq, %[[X]], %[[Y]]
// CHECK-NEXT:  %kept = arith.andi %c, %[[SAME]]
// CHECK-NEXT:  arith.constant true
// CHECK-NEXT:  %[[OTHER:.*]] = arith.xori %[[SAME]]
// CHECK-NEXT:  %[[FREE:.*]] = arith.andi %c, %[[OTHER]]
// CHECK-NEXT:  scf.if %[[FREE]]
// CHECK-NEXT:    memref.dealloc %x
// CHECK:       func.return %kept
