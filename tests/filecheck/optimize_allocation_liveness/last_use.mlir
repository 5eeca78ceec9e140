// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p optimize-allocation-liveness | filecheck %s

// The last use is through a choice, in a region.
func.func @alias(%c: i1, %out: memref<f32>) {
  %a = memref.alloc() : memref<f32>
  %stack = memref.alloca() : memref<f32>
  %s = arith.select %c, %a, %stack : memref<f32>
  scf.if %c {
    memref.copy %s, %out : memref<f32> to memref<f32>
  }
  %b = memref.alloc() : memref<f32>
  memref.copy %b, %out : memref<f32> to memref<f32>
  memref.dealloc %b : memref<f32>
  memref.dealloc %a : memref<f32>
  return
}
// CHECK-LABEL: @alias
// CHECK:         memref.copy %s
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.dealloc %a
// CHECK-NEXT:  %b = memref.alloc

// -----

// A stored buffer may be read through its holder.
func.func @stored(%holder: memref<memref<f32>>) -> f32 {
  %a = memref.alloc() : memref<f32>
  memref.store %a, %holder[] : memref<memref<f32>>
  %found = memref.load %holder[] : memref<memref<f32>>
  %v = memref.load %found[] : memref<f32>
  memref.dealloc %a : memref<f32>
  return %v : f32
}
// CHECK-LABEL: @stored
// CHECK:       %v = memref.load
// CHECK-NEXT:  memref.dealloc %a
