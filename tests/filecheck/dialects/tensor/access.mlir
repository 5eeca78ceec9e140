// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @extract(
// CHECK-NEXT: %a = tensor.extract %t[%i] : tensor<4xf32>
func.func @extract(%t: tensor<4xf32>, %i: index) {
  %a = tensor.extract %t[%i] : tensor<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @insert(
// CHECK-NEXT: %a = tensor.insert %x into %t[] : tensor<f32>
func.func @insert(%t: tensor<f32>, %x: f32) {
  %a = tensor.insert %x into %t[] : tensor<f32>
  return
}

// -----

// CHECK-LABEL: func.func @extract_slice(
// CHECK-NEXT: %a = tensor.extract_slice %t[%n, 0] [1, %n] [1, 2] : tensor<4x4xf32> to tensor<?xf32>
func.func @extract_slice(%t: tensor<4x4xf32>, %n: index) {
  %a = tensor.extract_slice %t[%n, 0] [1, %n] [1, 2] : tensor<4x4xf32> to tensor<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @insert_slice(
// CHECK-NEXT: %a = tensor.insert_slice %row into %t[%n, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<4x4xf32>
func.func @insert_slice(%t: tensor<4x4xf32>, %row: tensor<4xf32>, %n: index) {
  %a = tensor.insert_slice %row into %t[%n, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<4x4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @gather(
// CHECK-NEXT: %a = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x5xf32>, tensor<3x1xindex>) -> tensor<3x1x5xf32>
// CHECK-NEXT: %b = tensor.gather %t[%at] gather_dims([1]) unique : (tensor<4x5xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
func.func @gather(%t: tensor<4x5xf32>, %at: tensor<3x1xindex>) {
  %a = tensor.gather %t[%at] gather_dims([0]) : (tensor<4x5xf32>, tensor<3x1xindex>) -> tensor<3x1x5xf32>
  %b = tensor.gather %t[%at] gather_dims([1]) unique : (tensor<4x5xf32>, tensor<3x1xindex>) -> tensor<3x4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @scatter(
// CHECK-NEXT: %a = tensor.scatter %rows into %t[%at] scatter_dims([0]) unique : (tensor<3x5xf32>, tensor<4x5xf32>, tensor<3x1xi32>) -> tensor<4x5xf32>
func.func @scatter(%t: tensor<4x5xf32>, %rows: tensor<3x5xf32>, %at: tensor<3x1xi32>) {
  %a = tensor.scatter %rows into %t[%at] scatter_dims([0]) unique : (tensor<3x5xf32>, tensor<4x5xf32>, tensor<3x1xi32>) -> tensor<4x5xf32>
  return
}
