// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

#transposed = affine_map<(m, n, k) -> (k, m)>
#right = affine_map<(m, n, k) -> (k, n)>
#out = affine_map<(m, n, k) -> (m, n)>
func.func @products_with_maps_and_casts(%a: tensor<4x4xf32>, %i: tensor<4x4xi8>, %b: memref<2x4x4xf32>) {
  %0 = linalg.matmul indexing_maps = [#transposed, #right, #out] {cast = #linalg.type_fn<cast_unsigned>} ins(%i, %i : tensor<4x4xi8>, tensor<4x4xi8>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.contract indexing_maps = [#transposed, #right, #out] {tag} ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  linalg.batch_matmul indexing_maps = [affine_map<(b, m, n, k) -> (b, k, m)>, affine_map<(b, m, n, k) -> (b, k, n)>, affine_map<(b, m, n, k) -> (b, m, n)>] ins(%b, %b : memref<2x4x4xf32>, memref<2x4x4xf32>) outs(%b : memref<2x4x4xf32>)
  linalg.batch_matmul ins(%b, %b : memref<2x4x4xf32>, memref<2x4x4xf32>) outs(%b : memref<2x4x4xf32>)
  return
}

// CHECK:      func.func @products_with_maps_and_casts(%a: tensor<4x4xf32>, %i: tensor<4x4xi8>, %b: memref<2x4x4xf32>) {
// CHECK-NEXT: %0 = linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>] {cast = #linalg.type_fn<cast_unsigned>} ins(%i, %i : tensor<4x4xi8>, tensor<4x4xi8>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %1 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2) -> (d2, d0)>, affine_map<(d0, d1, d2) -> (d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>] {tag} ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: linalg.batch_matmul indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d3, d1)>, affine_map<(d0, d1, d2, d3) -> (d0, d3, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>] ins(%b, %b : memref<2x4x4xf32>, memref<2x4x4xf32>) outs(%b : memref<2x4x4xf32>)
// CHECK-NEXT: linalg.batch_matmul ins(%b, %b : memref<2x4x4xf32>, memref<2x4x4xf32>) outs(%b : memref<2x4x4xf32>)

// -----

func.func @pointwise(%a: tensor<4x4xf32>, %v: tensor<4xf32>, %f: f32, %n: index, %ns: memref<4xindex>, %i: tensor<4xi8>) {
  %0 = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %1 = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [affine_map<(i, j) -> (j, i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>] ins(%a, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %2 = linalg.add {tag} ins(%a, %f : tensor<4x4xf32>, f32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
  %3 = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%i : tensor<4xi8>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
  linalg.fill ins(%n : index) outs(%ns : memref<4xindex>)
  return
}

// CHECK:      func.func @pointwise(%a: tensor<4x4xf32>, %v: tensor<4xf32>, %f: f32, %n: index, %ns: memref<4xindex>, %i: tensor<4xi8>) {
// CHECK-NEXT: %0 = linalg.elementwise kind=#linalg.elementwise_kind<tanh> ins(%a : tensor<4x4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %1 = linalg.elementwise kind=#linalg.elementwise_kind<sub> indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d1)>, affine_map<(d0, d1) -> (d0, d1)>] ins(%a, %v : tensor<4x4xf32>, tensor<4xf32>) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %2 = linalg.add {tag} ins(%a, %f : tensor<4x4xf32>, f32) outs(%a : tensor<4x4xf32>) -> tensor<4x4xf32>
// CHECK-NEXT: %3 = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%i : tensor<4xi8>) outs(%v : tensor<4xf32>) -> tensor<4xf32>
// CHECK-NEXT: linalg.fill ins(%n : index) outs(%ns : memref<4xindex>)

// -----

func.func @strides_may_be_left_out(%image: tensor<1x1x4x4xf32>, %window: tensor<2x2xf32>, %out: tensor<1x1x3x3xf32>, %half: tensor<1x1x2x2xf32>) {
  %0 = linalg.pooling_nchw_max ins(%image, %window : tensor<1x1x4x4xf32>, tensor<2x2xf32>) outs(%out : tensor<1x1x3x3xf32>) -> tensor<1x1x3x3xf32>
  %1 = linalg.pooling_nchw_sum {strides = dense<2> : vector<2xi64>} ins(%image, %window : tensor<1x1x4x4xf32>, tensor<2x2xf32>) outs(%half : tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32>
  return
}

// CHECK:      func.func @strides_may_be_left_out(%image: tensor<1x1x4x4xf32>, %window: tensor<2x2xf32>, %out: tensor<1x1x3x3xf32>, %half: tensor<1x1x2x2xf32>) {
// CHECK-NEXT: %0 = linalg.pooling_nchw_max ins(%image, %window : tensor<1x1x4x4xf32>, tensor<2x2xf32>) outs(%out : tensor<1x1x3x3xf32>) -> tensor<1x1x3x3xf32>
// CHECK-NEXT: %1 = linalg.pooling_nchw_sum {strides = dense<2> : vector<2xi64>} ins(%image, %window : tensor<1x1x4x4xf32>, tensor<2x2xf32>) outs(%half : tensor<1x1x2x2xf32>) -> tensor<1x1x2x2xf32>
