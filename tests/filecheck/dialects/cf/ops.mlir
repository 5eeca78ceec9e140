// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func @f(%c: i1, %i: i32, %t: tensor<4xf32>) {
  cf.assert %c, "holds"
  cf.cond_br %c weights([9, 1]), ^a(%t : tensor<4xf32>), ^b
^a(%x: tensor<4xf32>):
  cf.switch %i : i32, [
    default: ^b,
    -1: ^a(%t : tensor<4xf32>),
    4: ^c(%i, %x : i32, tensor<4xf32>),
    5: ^b
  ] {tag}
^b:
  cf.switch %i : i32, [
    default: ^c(%i, %t : i32, tensor<4xf32>)
  ]
^c(%y: i32, %z: tensor<4xf32>):
  return
}

// CHECK:      func.func @f(%c: i1, %i: i32, %t: tensor<4xf32>) {
// CHECK-NEXT: cf.assert %c, "holds"
// CHECK-NEXT: cf.cond_br %c weights([9, 1]), ^a(%t : tensor<4xf32>), ^b
// CHECK-NEXT: ^a(%x: tensor<4xf32>):
// CHECK-NEXT: cf.switch %i : i32, [
// CHECK-NEXT: default: ^b,
// CHECK-NEXT: -1: ^a(%t : tensor<4xf32>),
// CHECK-NEXT: 4: ^c(%i, %x : i32, tensor<4xf32>),
// CHECK-NEXT: 5: ^b
// CHECK-NEXT: ] {tag}
// CHECK-NEXT: ^b:
// CHECK-NEXT: cf.switch %i : i32, [
// CHECK-NEXT: default: ^c(%i, %t : i32, tensor<4xf32>)
// CHECK-NEXT: ]
// CHECK-NEXT: ^c(%y: i32, %z: tensor<4xf32>):
