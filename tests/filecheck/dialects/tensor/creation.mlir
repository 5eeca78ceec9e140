// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @empty(
// CHECK-NEXT: %a = tensor.empty() : tensor<4xf32, "encoding">
// CHECK-NEXT: %b = tensor.empty(%n) {note} : tensor<?xf32>
func.func @empty(%n: index) {
  %a = tensor.empty() : tensor<4xf32, "encoding">
  %b = tensor.empty(%n) {note} : tensor<?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @from_elements(
// CHECK-NEXT: %a = tensor.from_elements %x, %x : tensor<1x2xf32>
// CHECK-NEXT: %b = tensor.from_elements %x : tensor<f32>
// CHECK-NEXT: %c = tensor.from_elements : tensor<0xf32>
func.func @from_elements(%x: f32) {
  %a = tensor.from_elements %x, %x : tensor<1x2xf32>
  %b = tensor.from_elements %x : tensor<f32>
  %c = tensor.from_elements : tensor<0xf32>
  return
}

// -----

// CHECK-LABEL: func.func @splat(
// CHECK-NEXT: %a = tensor.splat %x[%n] : tensor<?x2xf32>
// CHECK-NEXT: %b = tensor.splat %v : tensor<2xvector<2xf32>>
func.func @splat(%x: f32, %v: vector<2xf32>, %n: index) {
  %a = tensor.splat %x[%n] : tensor<?x2xf32>
  %b = tensor.splat %v : tensor<2xvector<2xf32>>
  return
}

// -----

// CHECK-LABEL: func.func @generate(
// CHECK-NEXT: %a = tensor.generate %n {
// CHECK-NEXT: ^bb0(%i: index, %j: index):
// CHECK-NEXT: tensor.yield %j : index
// CHECK-NEXT: } {note} : tensor<?x2xindex>
// CHECK-NEXT: %b = tensor.generate {
// CHECK-NEXT: tensor.yield %n : index
// CHECK-NEXT: } : tensor<index>
func.func @generate(%n: index) {
  %a = tensor.generate %n {
  ^bb0(%i: index, %j: index):
    tensor.yield %j : index
  } {note} : tensor<?x2xindex>
  %b = tensor.generate {
    tensor.yield %n : index
  } : tensor<index>
  return
}

// -----

// CHECK-LABEL: func.func @pad(
// CHECK-NEXT: %a = tensor.pad %t nofold low[%n, 0] high[1, 2] {
// CHECK-NEXT: ^bb0(%i: index, %j: index):
// CHECK-NEXT: tensor.yield %x : f32
// CHECK-NEXT: } {note} : tensor<2x?xf32> to tensor<5x?xf32>
func.func @pad(%t: tensor<2x?xf32>, %x: f32, %n: index) {
  %a = tensor.pad %t nofold low[%n, 0] high[1, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : f32
  } {note} : tensor<2x?xf32> to tensor<5x?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @concat(
// CHECK-NEXT: %a = tensor.concat dim(0) %t, %u : (tensor<2x?xf32>, tensor<3x4xf32>) -> tensor<5x?xf32>
func.func @concat(%t: tensor<2x?xf32>, %u: tensor<3x4xf32>) {
  %a = tensor.concat dim(0) %t, %u : (tensor<2x?xf32>, tensor<3x4xf32>) -> tensor<5x?xf32>
  return
}

// -----

// CHECK-LABEL: func.func @yield_with_attributes(
// CHECK: tensor.yield %n {note} : index
func.func @yield_with_attributes(%n: index) {
  %a = tensor.generate {
    tensor.yield %n {note} : index
  } : tensor<index>
  return
}
