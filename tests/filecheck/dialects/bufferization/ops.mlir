// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @alloc_tensor(
// CHECK-NEXT: %a = bufferization.alloc_tensor(%n) size_hint = %n {memory_space = 1 : i64} : tensor<?xf32>
// CHECK-NEXT: %b = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
func.func @alloc_tensor(%t: tensor<?xf32>, %n: index) {
  %a = bufferization.alloc_tensor(%n) size_hint=%n {memory_space = 1 : i64} : tensor<?xf32>
  %b = bufferization.alloc_tensor() copy(%t) : tensor<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @dealloc_tensor(
// CHECK-NEXT: bufferization.dealloc_tensor %t : tensor<4xf32>
func.func @dealloc_tensor(%t: tensor<4xf32>) {
  bufferization.dealloc_tensor %t : tensor<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @clone(
// CHECK-NEXT: %a = bufferization.clone %m : memref<4xf32, strided<[2]>> to memref<?xf32>
func.func @clone(%m: memref<4xf32, strided<[2]>>) {
  %a = bufferization.clone %m : memref<4xf32, strided<[2]>> to memref<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @to_tensor(
// CHECK-NEXT: %a = bufferization.to_tensor %m restrict writable : memref<4xf32, strided<[?], offset: ?>, 1 : i64> to tensor<4xf32, 1 : i64>
// CHECK-NEXT: %b = bufferization.to_tensor %unranked : memref<*xf32, 1 : i64> to tensor<*xf32>
func.func @to_tensor(%m: memref<4xf32, strided<[?], offset: ?>, 1>, %unranked: memref<*xf32, 1>) {
  %a = bufferization.to_tensor %m restrict writable : memref<4xf32, strided<[?], offset: ?>, 1> to tensor<4xf32, 1 : i64>
  %b = bufferization.to_tensor %unranked : memref<*xf32, 1> to tensor<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @to_buffer(
// CHECK-NEXT: %a = bufferization.to_buffer %t read_only {note} : tensor<4xf32, "encoding"> to memref<4xf32, strided<[?]>, 1 : i64>
func.func @to_buffer(%t: tensor<4xf32, "encoding">) {
  %a = bufferization.to_buffer %t read_only {note} : tensor<4xf32, "encoding"> to memref<4xf32, strided<[?]>, 1>
  return
}

// -----

// CHECK-LABEL: func.func @materialize_in_destination(
// CHECK-NEXT: %a = bufferization.materialize_in_destination %t in %any : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
// CHECK-NEXT: bufferization.materialize_in_destination %t in restrict writable %m : (tensor<4xf32>, memref<?xf32, strided<[2]>, 1 : i64>) -> ()
func.func @materialize_in_destination(%t: tensor<4xf32>, %any: tensor<?xf32>, %m: memref<?xf32, strided<[2]>, 1>) {
  %a = bufferization.materialize_in_destination %t in %any : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
  bufferization.materialize_in_destination %t in restrict writable %m : (tensor<4xf32>, memref<?xf32, strided<[2]>, 1>) -> ()
  return
}

// -----

// CHECK-LABEL: func.func @dealloc(
// CHECK-NEXT: bufferization.dealloc
// CHECK-NEXT: bufferization.dealloc (%m, %unranked : memref<4xf32>, memref<*xi8>) if (%c, %c) {note}
// CHECK-NEXT: %a = bufferization.dealloc retain (%m : memref<4xf32>)
// CHECK-NEXT: %b = bufferization.dealloc (%m : memref<4xf32>) if (%c) retain (%unranked : memref<*xi8>)
func.func @dealloc(%m: memref<4xf32>, %unranked: memref<*xi8>, %c: i1) {
  bufferization.dealloc
  bufferization.dealloc (%m, %unranked : memref<4xf32>, memref<*xi8>) if (%c, %c) {note}
  %a = bufferization.dealloc retain (%m : memref<4xf32>)
  %b = bufferization.dealloc (%m : memref<4xf32>) if (%c) retain (%unranked : memref<*xi8>)
  return
}
