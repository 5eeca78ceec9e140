// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @cast(
// CHECK-NEXT: %a = memref.cast %m : memref<4xf32> to memref<?xf32, strided<[?], offset: ?>>
// CHECK-NEXT: %b = memref.cast %m {note} : memref<4xf32> to memref<*xf32>
func.func @cast(%m: memref<4xf32>) {
  %a = memref.cast %m : memref<4xf32> to memref<?xf32, strided<[?], offset: ?>>
  %b = memref.cast %m {note} : memref<4xf32> to memref<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @memory_space_cast(
// CHECK-NEXT: %a = memref.memory_space_cast %m : memref<4xf32> to memref<4xf32, "shared">
// CHECK-NEXT: %b = memref.memory_space_cast %unranked : memref<*xf32, 1 : i64> to memref<*xf32>
func.func @memory_space_cast(%m: memref<4xf32>, %unranked: memref<*xf32, 1>) {
  %a = memref.memory_space_cast %m : memref<4xf32> to memref<4xf32, "shared">
  %b = memref.memory_space_cast %unranked : memref<*xf32, 1> to memref<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @reinterpret_cast(
// CHECK-NEXT: %a = memref.reinterpret_cast %m to offset: [%n], sizes: [2, %n], strides: [%n, 1] : memref<*xf32> to memref<2x?xf32, strided<[?, 1], offset: ?>>
// CHECK-NEXT: %b = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [1] : memref<*xf32> to memref<?xf32>
// CHECK-NEXT: %c = memref.reinterpret_cast %m to offset: [0], sizes: [], strides: [] : memref<*xf32> to memref<f32>
func.func @reinterpret_cast(%m: memref<*xf32>, %n: index) {
  %a = memref.reinterpret_cast %m to offset: [%n], sizes: [2, %n], strides: [%n, 1] : memref<*xf32> to memref<2x?xf32, strided<[?, 1], offset: ?>>
  %b = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [1] : memref<*xf32> to memref<?xf32>
  %c = memref.reinterpret_cast %m to offset: [0], sizes: [], strides: [] : memref<*xf32> to memref<f32>
  return
}

// -----

// CHECK-LABEL: func.func @subview(
// CHECK-NEXT: %a = memref.subview %m[%n, 0] [1, %n] [1, 2] : memref<8x8xf32> to memref<?xf32, strided<[2], offset: ?>>
// CHECK-NEXT: %b = memref.subview %m[7, 0] [8, 8] [-1, 1] : memref<8x8xf32> to memref<8x8xf32, strided<[-8, 1], offset: 56>>
// CHECK-NEXT: %c = memref.subview %one[] [] [] : memref<f32> to memref<f32, strided<[]>>
func.func @subview(%m: memref<8x8xf32>, %one: memref<f32>, %n: index) {
  %a = memref.subview %m[%n, 0] [1, %n] [1, 2] : memref<8x8xf32> to memref<?xf32, strided<[2], offset: ?>>
  %b = memref.subview %m[7, 0] [8, 8] [-1, 1] : memref<8x8xf32> to memref<8x8xf32, strided<[-8, 1], offset: 56>>
  %c = memref.subview %one[] [] [] : memref<f32> to memref<f32, strided<[]>>
  return
}

// -----

// CHECK-LABEL: func.func @view(
// CHECK-NEXT: %a = memref.view %bytes[%n][%n] : memref<64xi8, affine_map<(d0) -> (d0)>> to memref<?x2xf32, 0 : i64>
// CHECK-NEXT: %b = memref.view %bytes[%n][] : memref<64xi8, affine_map<(d0) -> (d0)>> to memref<4xf32>
func.func @view(%bytes: memref<64xi8, affine_map<(d0) -> (d0)>>, %n: index) {
  %a = memref.view %bytes[%n][%n] : memref<64xi8> to memref<?x2xf32, 0>
  %b = memref.view %bytes[%n][] : memref<64xi8> to memref<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @reshape(
// CHECK-NEXT: %a = memref.reshape %m(%two) : (memref<*xf32>, memref<2xi32>) -> memref<?x?xf32>
// CHECK-NEXT: %b = memref.reshape %a(%some) : (memref<?x?xf32>, memref<?xindex>) -> memref<*xf32>
func.func @reshape(%m: memref<*xf32>, %two: memref<2xi32>, %some: memref<?xindex>) {
  %a = memref.reshape %m(%two) : (memref<*xf32>, memref<2xi32>) -> memref<?x?xf32>
  %b = memref.reshape %a(%some) : (memref<?x?xf32>, memref<?xindex>) -> memref<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @transpose(
// CHECK-NEXT: %a = memref.transpose %m (d0, d1) -> (d1, d0) : memref<2x3xf32> to memref<3x2xf32, strided<[1, 3]>>
// CHECK-NEXT: %b = memref.transpose %any (d0, d1) -> (d1, d0) {note} : memref<?x?xf32, strided<[?, 1], offset: ?>> to memref<?x?xf32, affine_map<(d0, d1)[s0, s1] -> ((((d1 * s1) + s0) + d0))>>
// CHECK-NEXT: %c = memref.transpose %m (d0, d1) -> (d0, d1) : memref<2x3xf32> to memref<2x3xf32>
func.func @transpose(%m: memref<2x3xf32>, %any: memref<?x?xf32, strided<[?, 1], offset: ?>>, %row: memref<1x3xf32>) {
  %a = memref.transpose %m (i, j) -> (j, i) : memref<2x3xf32> to memref<3x2xf32, strided<[1, 3]>>
  %b = memref.transpose %any (i, j) -> (j, i) {note} : memref<?x?xf32, strided<[?, 1], offset: ?>> to memref<?x?xf32, affine_map<(d0, d1)[s0, s1] -> (d1 * s1 + s0 + d0)>>
  %c = memref.transpose %m (i, j) -> (i, j) : memref<2x3xf32> to memref<2x3xf32>
  return
}

// -----

// CHECK-LABEL: func.func @collapse_shape(
// CHECK-NEXT: %a = memref.collapse_shape %m {{\[\[}}0 : i64, 1 : i64], [2 : i64]] : memref<2x?x4xf32> into memref<?x4xf32>
// CHECK-NEXT: %b = memref.collapse_shape %ones [] : memref<1x1xf32> into memref<f32>
func.func @collapse_shape(%m: memref<2x?x4xf32>, %ones: memref<1x1xf32>) {
  %a = memref.collapse_shape %m [[0, 1], [2]] : memref<2x?x4xf32> into memref<?x4xf32>
  %b = memref.collapse_shape %ones [] : memref<1x1xf32> into memref<f32>
  return
}

// -----

// CHECK-LABEL: func.func @expand_shape(
// CHECK-NEXT: %a = memref.expand_shape %m {{\[\[}}0 : i64, 1 : i64]] output_shape [%n, 4] : memref<?xf32> into memref<?x4xf32>
// CHECK-NEXT: %b = memref.expand_shape %one [] output_shape [1, 1] : memref<f32> into memref<1x1xf32>
func.func @expand_shape(%m: memref<?xf32>, %one: memref<f32>, %n: index) {
  %a = memref.expand_shape %m [[0, 1]] output_shape [%n, 4] : memref<?xf32> into memref<?x4xf32>
  %b = memref.expand_shape %one [] output_shape [1, 1] : memref<f32> into memref<1x1xf32>
  return
}
