// RUN: xdsl-opt %s --split-input-file -p expand-realloc | filecheck %s
// RUN: xdsl-opt %s --split-input-file -p 'expand-realloc{emit-deallocs=false}' | filecheck %s --check-prefix=KEEP

// KEEP-NOT: memref.dealloc

func.func @dynamic(%m: memref<?xf32>, %n: index) -> memref<?xf32> {
  %r = memref.realloc %m(%n) {alignment = 16 : i64} : memref<?xf32> to memref<?xf32>
  return %r : memref<?xf32>
}
// CHECK-LABEL: @dynamic
// CHECK:       %[[OLD:.*]] = memref.dim %m
// CHECK-NEXT:  %[[GROWS:.*]] = arith.cmpi ult, %[[OLD]], %n
// CHECK-NEXT:  %r = scf.if %[[GROWS]]
// CHECK-NEXT:    %[[NEW:.*]] = memref.alloc(%n) {alignment = 16 : i64}
// CHECK-NEXT:    %[[START:.*]] = memref.subview %[[NEW]][0] [%[[OLD]]] [1]
// CHECK-NEXT:    memref.copy %m, %[[START]]
// CHECK-NEXT:    memref.dealloc %m
// CHECK-NEXT:    scf.yield %[[NEW]]
// CHECK-NEXT:  else
// CHECK-NEXT:    memref.reinterpret_cast %m to offset: [0], sizes: [%n], strides: [1]

// -----

// Static sizes need no branch.
func.func @shrinks(%m: memref<4xf32>) -> memref<2xf32> {
  %r = memref.realloc %m : memref<4xf32> to memref<2xf32>
  return %r : memref<2xf32>
}
// CHECK-LABEL: @shrinks
// CHECK-NEXT:  %r = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [1]
// CHECK-NEXT:  func.return %r
// KEEP:        @shrinks
