// RUN: xdsl-opt %s --split-input-file -p 'ownership-based-buffer-deallocation{private-function-dynamic-ownership}' | filecheck %s

// Each buffer result gets a flag, after all the results. Arguments get none.
func.func private @pick(%c: i1, %given: memref<f32>) -> (memref<f32>, i1, memref<f32>) {
  %a = memref.alloc() : memref<f32>
  %b = memref.alloc() : memref<f32>
  %s = arith.select %c, %a, %given : memref<f32>
  return %s, %c, %b : memref<f32>, i1, memref<f32>
}
func.func @caller(%c: i1, %given: memref<f32>) {
  %s, %d, %b = func.call @pick(%c, %given) : (i1, memref<f32>) -> (memref<f32>, i1, memref<f32>)
  return
}
// CHECK:      @pick(%c: i1, %given: memref<f32>) -> (memref<f32>, i1, memref<f32>, i1, i1)
// CHECK-NEXT:   %[[TRUE:.*]] = arith.constant true
// CHECK-NOT:    clone
// CHECK:        func.return %s, %c, %b, %c, %[[TRUE]]
// CHECK:      %s, %d, %b, %[[OWNED:[0-9]+]], %{{[0-9]+}} = func.call @pick
// CHECK-NEXT: bufferization.dealloc (%s : memref<f32>) if (%[[OWNED]])
// CHECK-NEXT: bufferization.dealloc (%b

// -----

// Not all callers of these are known, so they keep their signatures.
func.func private @declared() -> memref<f32>
func.func private @named(%given: memref<f32>) -> memref<f32> {
  %f = func.constant @named : (memref<f32>) -> memref<f32>
  return %given : memref<f32>
}
// CHECK: @declared() -> memref<f32>
// CHECK: @named(%given: memref<f32>) -> memref<f32> {
// CHECK:   bufferization.clone %given
