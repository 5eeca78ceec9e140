// RUN: xdsl-opt %s --split-input-file -p ownership-based-buffer-deallocation | filecheck %s

// Nobody asks who owns the choice, so it gets no flag.
func.func @only_read(%c: i1, %given: memref<f32>) -> f32 {
  %a = memref.alloc() : memref<f32>
  %s = arith.select %c, %a, %given : memref<f32>
  %v = memref.load %s[] : memref<f32>
  return %v : f32
}
// CHECK-LABEL: @only_read
// CHECK:       %s = arith.select
// CHECK-NEXT:  %v = memref.load
// CHECK-NEXT:  bufferization.dealloc (%a : memref<f32>)
// CHECK-NEXT:  func.return

// -----

// The condition is the flag, and only the argument is cloned.
func.func @returned(%c: i1, %given: memref<f32>) -> memref<f32> {
  %a = memref.alloc() : memref<f32>
  %s = arith.select %c, %a, %given : memref<f32>
  return %s : memref<f32>
}
// CHECK-LABEL: @returned
// CHECK:       %[[NOT:.*]] = arith.xori %c
// CHECK-NEXT:  bufferization.dealloc (%a : memref<f32>) if (%[[NOT]])
// CHECK-NEXT:  scf.if %c
// CHECK-NEXT:    scf.yield %s
// CHECK-NEXT:  else
// CHECK-NEXT:    bufferization.clone %s
