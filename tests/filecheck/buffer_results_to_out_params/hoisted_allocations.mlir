// RUN: xdsl-opt %s --split-input-file -p 'buffer-results-to-out-params{hoist-static-allocs hoist-dynamic-allocs modify-public-functions}' | filecheck %s

// The first out-parameter takes the place of the allocation, and keeps its alignment.
// CHECK-LABEL: @twice(
// CHECK-SAME: %x: i32, %m: memref<4xi32>, [[SECOND:%.*]]: memref<4xi32>) {
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: memref.copy %m, [[SECOND]]
// CHECK-NEXT: return
func.func @twice(%x: i32) -> (memref<4xi32>, memref<4xi32>) {
  %m = memref.alloc() {alignment = 128 : i64} : memref<4xi32>
  linalg.fill ins(%x : i32) outs(%m : memref<4xi32>)
  return %m, %m : memref<4xi32>, memref<4xi32>
}

// The program freed one buffer, and now has two.
// CHECK-LABEL: @caller(
// CHECK-NEXT: %p = memref.alloc() {alignment = 128 : i64}
// CHECK-NEXT: %q = memref.alloc()
// CHECK-NEXT: call @twice(%x, %p, %q)
// CHECK-NEXT: memref.dealloc %q
// CHECK-NEXT: memref.dealloc %p
func.func @caller(%x: i32) {
  %p, %q = func.call @twice(%x) : (i32) -> (memref<4xi32>, memref<4xi32>)
  memref.dealloc %p : memref<4xi32>
  return
}

// -----

// A reshape is undone on the out-parameter.
// CHECK-LABEL: @flat(
// CHECK-SAME: [[OUT:%[0-9]+]]: memref<6xi32>) {
// CHECK-NEXT: %m = memref.reinterpret_cast [[OUT]] {{.*}} to memref<2x3xi32>
// CHECK-NEXT: linalg.fill
// CHECK-NEXT: return
func.func @flat(%x: i32) -> memref<6xi32> {
  %m = memref.alloc() : memref<2x3xi32>
  linalg.fill ins(%x : i32) outs(%m : memref<2x3xi32>)
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x3xi32> into memref<6xi32>
  return %flat : memref<6xi32>
}

// -----

// The caller repeats the computation of the size on its own operands.
// CHECK-LABEL: @longer(
// CHECK-NOT: memref.alloc
// CHECK-LABEL: @caller(
// CHECK: [[DIM:%.*]] = memref.dim %given
// CHECK-NEXT: [[SIZE:%.*]] = arith.addi [[DIM]], %k
// CHECK-NEXT: %r = memref.alloc([[SIZE]])
// CHECK-NEXT: call @longer(%given, %k, %r)
func.func private @longer(%like: memref<?xi32>, %more: index) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %old = memref.dim %like, %c0 : memref<?xi32>
  %new = arith.addi %old, %more : index
  %m = memref.alloc(%new) : memref<?xi32>
  return %m : memref<?xi32>
}
func.func @caller(%given: memref<?xi32>, %k: index) {
  %r = func.call @longer(%given, %k) : (memref<?xi32>, index) -> memref<?xi32>
  return
}

// -----

// An outside caller may pass any layout here, so the dense allocation stays.
// CHECK-LABEL: @any_layout(
// CHECK-NEXT: %m = memref.alloc()
// CHECK: memref.copy
// CHECK-NEXT: memref.dealloc %m
func.func @any_layout() -> memref<4xi32, strided<[?], offset: ?>> {
  %m = memref.alloc() : memref<4xi32>
  %any = memref.cast %m : memref<4xi32> to memref<4xi32, strided<[?], offset: ?>>
  return %any : memref<4xi32, strided<[?], offset: ?>>
}
