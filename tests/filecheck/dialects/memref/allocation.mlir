// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @alloc(
// CHECK-NEXT: %a = memref.alloc() : memref<f32>
// CHECK-NEXT: %b = memref.alloc(%n) {alignment = 64 : i64, a} : memref<?x4xf32, 1 : i64>
// CHECK-NEXT: %c = memref.alloc()[%n] : memref<4xf32, strided<[1], offset: ?>>
func.func @alloc(%n: index) {
  %a = memref.alloc() : memref<f32>
  %b = memref.alloc(%n) {alignment = 64 : i64, a} : memref<?x4xf32, 1>
  %c = memref.alloc()[%n] : memref<4xf32, strided<[1], offset: ?>>
  return
}

// -----

// CHECK-LABEL: func.func @alloca(
// CHECK-NEXT: %a = memref.alloca(%n)[%n] {alignment = 16 : i64} : memref<?xf32, affine_map<(d0)[s0] -> ((d0 + s0))>>
func.func @alloca(%n: index) {
  %a = memref.alloca(%n)[%n] {alignment = 16 : i64} : memref<?xf32, affine_map<(d0)[s0] -> (d0 + s0)>>
  return
}

// -----

// CHECK-LABEL: func.func @alloca_scope(
// CHECK-NEXT: memref.alloca_scope {
// CHECK-NEXT: }
// CHECK-NEXT: memref.alloca_scope {
// CHECK-NEXT: }
// CHECK-NEXT: %y = memref.alloca_scope -> (f32) {
// CHECK-NEXT: memref.alloca_scope.return %x : f32
// CHECK-NEXT: } {note}
func.func @alloca_scope(%x: f32) {
  memref.alloca_scope {
    memref.alloca_scope.return
  }
  memref.alloca_scope {
  }
  %y = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %x : f32
  } {note}
  return
}

// -----

// CHECK-LABEL: func.func @realloc(
// CHECK-NEXT: %a = memref.realloc %fixed : memref<4xf32> to memref<8xf32>
// CHECK-NEXT: %b = memref.realloc %a(%n) {alignment = 32 : i64} : memref<8xf32> to memref<?xf32>
func.func @realloc(%fixed: memref<4xf32>, %n: index) {
  %a = memref.realloc %fixed : memref<4xf32> to memref<8xf32>
  %b = memref.realloc %a(%n) {alignment = 32 : i64} : memref<8xf32> to memref<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @dealloc(
// CHECK-NEXT: memref.dealloc %ranked : memref<4xf32>
// CHECK-NEXT: memref.dealloc %unranked : memref<*xf32, 2 : i64>
func.func @dealloc(%ranked: memref<4xf32>, %unranked: memref<*xf32, 2>) {
  memref.dealloc %ranked : memref<4xf32>
  memref.dealloc %unranked : memref<*xf32, 2>
  return
}

// -----

// CHECK: memref.global @external : memref<2xf32>
// CHECK-NEXT: memref.global "private" @scratch : memref<2xf32, 3 : i64> = uninitialized {alignment = 64 : i64}
// CHECK-NEXT: memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {note}
// CHECK-NEXT: memref.global "public" @"one value" : memref<f32> = dense<1.500000e+00>
// CHECK-NEXT: memref.global "nested" constant @weights : memref<1xi32> = dense_resource<blob>
// CHECK-LABEL: func.func @get_global(
// CHECK-NEXT: %a = memref.get_global @table : memref<2xi32> {note}
memref.global @external : memref<2xf32>
memref.global "private" @scratch : memref<2xf32, 3> = uninitialized {alignment = 64 : i64}
memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]> {note}
memref.global "public" @"one value" : memref<f32> = dense<1.5>
memref.global "nested" constant @weights : memref<1xi32> = dense_resource<blob>
func.func @get_global() {
  %a = memref.get_global @table : memref<2xi32> {note}
  return
}
{-# dialect_resources: {builtin: {blob: "0x0400000007000000"}} #-}
