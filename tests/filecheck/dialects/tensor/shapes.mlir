// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @cast(
// CHECK-NEXT: %a = tensor.cast %t : tensor<4xf32> to tensor<*xf32>
func.func @cast(%t: tensor<4xf32>) {
  %a = tensor.cast %t : tensor<4xf32> to tensor<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @bitcast(
// CHECK-NEXT: %a = tensor.bitcast %t : tensor<4xf32> to tensor<?xi32>
// CHECK-NEXT: %b = tensor.bitcast %unranked : tensor<*xui8> to tensor<*xi8>
func.func @bitcast(%t: tensor<4xf32>, %unranked: tensor<*xui8>) {
  %a = tensor.bitcast %t : tensor<4xf32> to tensor<?xi32>
  %b = tensor.bitcast %unranked : tensor<*xui8> to tensor<*xi8>
  return
}

// -----

// CHECK-LABEL: func.func @dim(
// CHECK-NEXT: %a = tensor.dim {note} %t, %i : tensor<*xf32>
func.func @dim(%t: tensor<*xf32>, %i: index) {
  %a = tensor.dim {note} %t, %i : tensor<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @rank(
// CHECK-NEXT: %a = tensor.rank %t : tensor<*xf32>
func.func @rank(%t: tensor<*xf32>) {
  %a = tensor.rank %t : tensor<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @reshape(
// CHECK-NEXT: %a = tensor.reshape %t(%two) {note} : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x4xf32>
// CHECK-NEXT: %b = tensor.reshape %a(%some) : (tensor<?x4xf32>, tensor<?xindex>) -> tensor<*xf32>
func.func @reshape(%t: tensor<*xf32>, %two: tensor<2xi32>, %some: tensor<?xindex>) {
  %a = tensor.reshape %t(%two) {note} : (tensor<*xf32>, tensor<2xi32>) -> tensor<?x4xf32>
  %b = tensor.reshape %a(%some) : (tensor<?x4xf32>, tensor<?xindex>) -> tensor<*xf32>
  return
}

// -----

// CHECK-LABEL: func.func @collapse_shape(
// CHECK-NEXT: %a = tensor.collapse_shape %t {{\[\[}}0 : i64, 1 : i64]] : tensor<2x?xf32> into tensor<?xf32>
// CHECK-NEXT: %b = tensor.collapse_shape %ones [] : tensor<1xf32> into tensor<f32>
func.func @collapse_shape(%t: tensor<2x?xf32>, %ones: tensor<1xf32>) {
  %a = tensor.collapse_shape %t [[0, 1]] : tensor<2x?xf32> into tensor<?xf32>
  %b = tensor.collapse_shape %ones [] : tensor<1xf32> into tensor<f32>
  return
}

// -----

// CHECK-LABEL: func.func @expand_shape(
// CHECK-NEXT: %a = tensor.expand_shape %t {{\[\[}}0 : i64, 1 : i64]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
// CHECK-NEXT: %b = tensor.expand_shape %one [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
// CHECK-NEXT: %c = tensor.expand_shape %t {{\[\[}}0 : i64, 1 : i64]] output_shape [3, 4] : tensor<?xf32> into tensor<?x4xf32>
func.func @expand_shape(%t: tensor<?xf32>, %one: tensor<f32>, %n: index) {
  %a = tensor.expand_shape %t [[0, 1]] output_shape [%n, %n] : tensor<?xf32> into tensor<?x?xf32>
  %b = tensor.expand_shape %one [] output_shape [1, 1] : tensor<f32> into tensor<1x1xf32>
  %c = tensor.expand_shape %t [[0, 1]] output_shape [3, 4] : tensor<?xf32> into tensor<?x4xf32>
  return
}
