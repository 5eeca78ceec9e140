// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func @softmax(%a: tensor<4x?xf32>, %m: memref<4xf32>) {
  %0 = linalg.softmax {tag} dimension(1) ins(%a : tensor<4x?xf32>) outs(%a : tensor<4x?xf32>) -> tensor<4x?xf32>
  linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)
  return
}

// CHECK:      func.func @softmax(%a: tensor<4x?xf32>, %m: memref<4xf32>) {
// CHECK-NEXT: %0 = linalg.softmax {tag} dimension(1) ins(%a : tensor<4x?xf32>) outs(%a : tensor<4x?xf32>) -> tensor<4x?xf32>
// CHECK-NEXT: linalg.softmax dimension(0) ins(%m : memref<4xf32>) outs(%m : memref<4xf32>)

// -----

func.func @pack(%a: tensor<4x6xf32>, %tiles: tensor<2x3x2x2xf32>, %loose: tensor<2x?x?x4xf32>, %n: index, %f: f32) {
  %0 = linalg.pack %a inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %tiles : tensor<4x6xf32> -> tensor<2x3x2x2xf32>
  %1 = linalg.pack %a padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%n, 4] into %loose {tag} : tensor<4x6xf32> -> tensor<2x?x?x4xf32>
  %2 = linalg.unpack %1 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%n, 4] into %a : tensor<2x?x?x4xf32> -> tensor<4x6xf32>
  return
}

// CHECK:      func.func @pack(%a: tensor<4x6xf32>, %tiles: tensor<2x3x2x2xf32>, %loose: tensor<2x?x?x4xf32>, %n: index, %f: f32) {
// CHECK-NEXT: %0 = linalg.pack %a inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %tiles : tensor<4x6xf32> -> tensor<2x3x2x2xf32>
// CHECK-NEXT: %1 = linalg.pack %a padding_value(%f : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%n, 4] into %loose {tag} : tensor<4x6xf32> -> tensor<2x?x?x4xf32>
// CHECK-NEXT: %2 = linalg.unpack %1 outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [%n, 4] into %a : tensor<2x?x?x4xf32> -> tensor<4x6xf32>
