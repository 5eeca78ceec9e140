// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @load(
// CHECK-NEXT: %a = memref.load %m[%i, %i] {alignment = 16 : i64, nontemporal = true} : memref<4x4xf32>
// CHECK-NEXT: %b = memref.load %one[] : memref<f32>
func.func @load(%m: memref<4x4xf32>, %one: memref<f32>, %i: index) {
  %a = memref.load %m[%i, %i] {alignment = 16 : i64, nontemporal = true} : memref<4x4xf32>
  %b = memref.load %one[] : memref<f32>
  return
}

// -----

// CHECK-LABEL: func.func @store(
// CHECK-NEXT: memref.store %x, %m[%i] {alignment = 8 : i64} : memref<4xf32>
func.func @store(%m: memref<4xf32>, %x: f32, %i: index) {
  memref.store %x, %m[%i] {alignment = 8 : i64} : memref<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @copy(
// CHECK-NEXT: memref.copy %fixed, %any {note} : memref<4xf32> to memref<?xf32, strided<[?]>, 1 : i64>
// CHECK-NEXT: memref.copy %unranked, %unranked : memref<*xf32> to memref<*xf32>
func.func @copy(%fixed: memref<4xf32>, %any: memref<?xf32, strided<[?]>, 1>, %unranked: memref<*xf32>) {
  memref.copy %fixed, %any {note} : memref<4xf32> to memref<?xf32, strided<[?]>, 1>
  memref.copy %unranked, %unranked : memref<*xf32> to memref<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @prefetch(
// CHECK-NEXT: memref.prefetch %m[%i], read, locality<0>, data : memref<4xf32>
// CHECK-NEXT: memref.prefetch %m[%i], write, locality<3>, instr : memref<4xf32>
func.func @prefetch(%m: memref<4xf32>, %i: index) {
  memref.prefetch %m[%i], read, locality<0>, data : memref<4xf32>
  memref.prefetch %m[%i], write, locality<3>, instr : memref<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @atomic_rmw(
// CHECK-NEXT: %a = memref.atomic_rmw addi %x, %m[%i] : (i32, memref<4xi32>) -> i32
// CHECK-NEXT: %b = memref.atomic_rmw xori %x, %m[%i] {note} : (i32, memref<4xi32>) -> i32
func.func @atomic_rmw(%m: memref<4xi32>, %x: i32, %i: index) {
  %a = memref.atomic_rmw addi %x, %m[%i] : (i32, memref<4xi32>) -> i32
  %b = memref.atomic_rmw "xori" %x, %m[%i] {note} : (i32, memref<4xi32>) -> i32
  return
}

// -----

// CHECK-LABEL: func.func @generic_atomic_rmw(
// CHECK-NEXT: %a = memref.generic_atomic_rmw %m[%i] : memref<4xf32> {
// CHECK-NEXT: ^bb0(%old: f32):
// CHECK-NEXT: %new = arith.addf %old, %old : f32
// CHECK-NEXT: memref.atomic_yield %new : f32
// CHECK-NEXT: } {note}
func.func @generic_atomic_rmw(%m: memref<4xf32>, %i: index) {
  %a = memref.generic_atomic_rmw %m[%i] : memref<4xf32> {
  ^bb0(%old: f32):
    %new = arith.addf %old, %old : f32
    memref.atomic_yield %new : f32
  } {note}
  return
}

// -----

// CHECK-LABEL: func.func @dma_start(
// CHECK-NEXT: memref.dma_start %from[%i], %to[%i, %i], %i, %tag[%i] : memref<8xf32>, memref<2x4xf32, 1 : i64>, memref<1xf32>
// CHECK-NEXT: memref.dma_start %from[%i], %from[%i], %i, %tag[%i], %i, %i : memref<8xf32>, memref<8xf32>, memref<1xf32>
func.func @dma_start(%from: memref<8xf32>, %to: memref<2x4xf32, 1>, %tag: memref<1xf32>, %i: index) {
  memref.dma_start %from[%i], %to[%i, %i], %i, %tag[%i] : memref<8xf32>, memref<2x4xf32, 1>, memref<1xf32>
  memref.dma_start %from[%i], %from[%i], %i, %tag[%i], %i, %i : memref<8xf32>, memref<8xf32>, memref<1xf32>
  return
}

// -----

// CHECK-LABEL: func.func @dma_wait(
// CHECK-NEXT: memref.dma_wait %tag[%i], %i : memref<1xf32>
func.func @dma_wait(%tag: memref<1xf32>, %i: index) {
  memref.dma_wait %tag[%i], %i : memref<1xf32>
  return
}
