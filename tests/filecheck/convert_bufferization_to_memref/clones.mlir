// RUN: xdsl-opt %s --split-input-file -p convert-bufferization-to-memref | filecheck %s

func.func @any_layout(%m: memref<?xf32, strided<[?], offset: ?>>) -> memref<?xf32, strided<[?], offset: ?>> {
  %r = bufferization.clone %m : memref<?xf32, strided<[?], offset: ?>> to memref<?xf32, strided<[?], offset: ?>>
  return %r : memref<?xf32, strided<[?], offset: ?>>
}
// CHECK-LABEL: @any_layout
// CHECK:       %[[SIZE:.*]] = memref.dim %m
// CHECK-NEXT:  %[[NEW:.*]] = memref.alloc(%[[SIZE]]) : memref<?xf32>
// CHECK-NEXT:  memref.copy %m, %[[NEW]]
// CHECK-NEXT:  %r = memref.cast %[[NEW]]

// -----

// No cast gives this layout, so the clone lies in a buffer that reaches to its last element.
func.func @fixed_layout(%m: memref<3xf32, strided<[2], offset: 1>>) -> memref<3xf32, strided<[2], offset: 1>> {
  %r = bufferization.clone %m : memref<3xf32, strided<[2], offset: 1>> to memref<3xf32, strided<[2], offset: 1>>
  return %r : memref<3xf32, strided<[2], offset: 1>>
}
// CHECK-LABEL: @fixed_layout
// CHECK-NEXT:  %[[NEW:.*]] = memref.alloc() : memref<6xf32>
// CHECK-NEXT:  %r = memref.reinterpret_cast %[[NEW]] to offset: [1], sizes: [3], strides: [2]
// CHECK-NEXT:  memref.copy %m, %r

// -----

func.func @dealloc(%c: i1, %m: memref<f32>) {
  bufferization.dealloc (%m : memref<f32>) if (%c)
  return
}
// CHECK-LABEL: @dealloc
// CHECK-NEXT:  scf.if %c
// CHECK-NEXT:    memref.dealloc %m
