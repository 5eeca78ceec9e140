// MLIR does not know this dialect.
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | xdsl-opt | filecheck %s

func.func @on_tensors(%u: tensor<3x1x4xf32>, %i: tensor<3x1xi64>, %o: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %r = tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true) ins(%u, %i : tensor<3x1x4xf32>, tensor<3x1xi64>) outs(%o : tensor<8x4xf32>) {
  ^bb0(%new: f32, %old: f32):
    tm_tensor.yield %new : f32
  } -> tensor<8x4xf32>
  return %r : tensor<8x4xf32>
}
func.func @on_buffers(%u: memref<?xi32>, %i: memref<?x2xi32>, %o: memref<8x4xi32>) {
  tm_tensor.scatter {dimension_map = array<i64: 1, 0>} unique_indices(false) ins(%u, %i : memref<?xi32>, memref<?x2xi32>) outs(%o : memref<8x4xi32>) {
  ^bb0(%new: i32, %old: i32):
    %sum = arith.addi %new, %old : i32
    tm_tensor.yield %sum : i32
  }
  return
}

// CHECK: tm_tensor.scatter {dimension_map = array<i64: 0>} unique_indices(true) ins(%{{.*}}, %{{.*}} : tensor<3x1x4xf32>, tensor<3x1xi64>) outs(%{{.*}} : tensor<8x4xf32>) {
// CHECK: tm_tensor.yield %{{.*}} : f32
// CHECK: tm_tensor.scatter {dimension_map = array<i64: 1, 0>} unique_indices(false) ins(%{{.*}}, %{{.*}} : memref<?xi32>, memref<?x2xi32>) outs(%{{.*}} : memref<8x4xi32>) {
// CHECK: tm_tensor.yield %{{.*}} : i32
