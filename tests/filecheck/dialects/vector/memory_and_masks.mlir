// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func @memory(%m: memref<8x8xf32>, %t: tensor<8x?xf32>, %i: index, %is: vector<4xi32>, %k: vector<4xi1>, %v: vector<4xf32>, %f: f32, %z: tensor<f32>, %a: vector<2x4xf32>, %kk: vector<4x2xi1>) {
  %0 = vector.gather %t[%i, %i] [%is], %k, %v : tensor<8x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  %1 = vector.scatter %t[%i, %i] [%is], %k, %v : tensor<8x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<8x?xf32>
  vector.scatter %m[%i, %i] [%is], %k, %v {alignment = 8 : i64} : memref<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %2 = vector.expandload %m[%i, %i], %k, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%i, %i], %k, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %3 = vector.load %m[%i, %i] {alignment = 8 : i64} : memref<8x8xf32>, vector<4xf32>
  vector.store %v, %m[%i, %i] {alignment = 8 : i64} : memref<8x8xf32>, vector<4xf32>
  %4 = vector.maskedload %m[%i, %i], %k, %v {alignment = 8 : i64} : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%i, %i], %k, %v {alignment = 8 : i64} : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
  %5 = vector.transfer_read %t[%i, %i], %f, %k {tag} : tensor<8x?xf32>, vector<4xf32>
  %6 = vector.transfer_read %t[%i, %i], %f, %k {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d0)>} : tensor<8x?xf32>, vector<2x4xf32>
  %7 = vector.transfer_write %a, %t[%i, %i], %kk {permutation_map = affine_map<(d0, d1) -> (d1, d0)>, tag} : vector<2x4xf32>, tensor<8x?xf32>
  %8 = vector.transfer_read %z[], %f : tensor<f32>, vector<f32>
  %9 = vector.transfer_write %8, %z[] : vector<f32>, tensor<f32>
  %10 = vector.transfer_read %z[], %f {in_bounds = [true], permutation_map = affine_map<() -> (0)>} : tensor<f32>, vector<4xf32>
  %11 = vector.transfer_read %t[%i, %i], %f {permutation_map = affine_map<(d0, d1) -> (d0)>} : tensor<8x?xf32>, vector<4xf32>
  %12 = vector.transfer_read %t[%i, %i], %f : tensor<8x?xf32>, vector<f32>
  %13 = vector.constant_mask [3] : vector<4xi1>
  %14 = vector.mask %k { vector.transfer_write %v, %t[%i, %i] : vector<4xf32>, tensor<8x?xf32> } : vector<4xi1> -> tensor<8x?xf32>
  vector.mask %k { vector.transfer_write %v, %m[%i, %i] : vector<4xf32>, memref<8x8xf32> } {tag} : vector<4xi1>
  %15 = vector.mask %k, %v { vector.transfer_read %t[%i, %i], %f : tensor<8x?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  %16 = vector.mask %k { vector.yield %v : vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return
}

// CHECK:      func.func @memory(%m: memref<8x8xf32>, %t: tensor<8x?xf32>, %i: index, %is: vector<4xi32>, %k: vector<4xi1>, %v: vector<4xf32>, %f: f32, %z: tensor<f32>, %a: vector<2x4xf32>, %kk: vector<4x2xi1>) {
// CHECK-NEXT: %0 = vector.gather %t[%i, %i] [%is], %k, %v : tensor<8x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
// CHECK-NEXT: %1 = vector.scatter %t[%i, %i] [%is], %k, %v : tensor<8x?xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> -> tensor<8x?xf32>
// CHECK-NEXT: vector.scatter %m[%i, %i] [%is], %k, %v {alignment = 8 : i64} : memref<8x8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
// CHECK-NEXT: %2 = vector.expandload %m[%i, %i], %k, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
// CHECK-NEXT: vector.compressstore %m[%i, %i], %k, %v : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
// CHECK-NEXT: %3 = vector.load %m[%i, %i] {alignment = 8 : i64} : memref<8x8xf32>, vector<4xf32>
// CHECK-NEXT: vector.store %v, %m[%i, %i] {alignment = 8 : i64} : memref<8x8xf32>, vector<4xf32>
// CHECK-NEXT: %4 = vector.maskedload %m[%i, %i], %k, %v {alignment = 8 : i64} : memref<8x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
// CHECK-NEXT: vector.maskedstore %m[%i, %i], %k, %v {alignment = 8 : i64} : memref<8x8xf32>, vector<4xi1>, vector<4xf32>
// CHECK-NEXT: %5 = vector.transfer_read %t[%i, %i], %f, %k {tag} : tensor<8x?xf32>, vector<4xf32>
// CHECK-NEXT: %6 = vector.transfer_read %t[%i, %i], %f, %k {in_bounds = [true, false], permutation_map = affine_map<(d0, d1) -> (0, d0)>} : tensor<8x?xf32>, vector<2x4xf32>
// CHECK-NEXT: %7 = vector.transfer_write %a, %t[%i, %i], %kk {tag, permutation_map = affine_map<(d0, d1) -> (d1, d0)>} : vector<2x4xf32>, tensor<8x?xf32>
// CHECK-NEXT: %8 = vector.transfer_read %z[], %f : tensor<f32>, vector<f32>
// CHECK-NEXT: %9 = vector.transfer_write %8, %z[] : vector<f32>, tensor<f32>
// CHECK-NEXT: %10 = vector.transfer_read %z[], %f {in_bounds = [true], permutation_map = affine_map<() -> (0)>} : tensor<f32>, vector<4xf32>
// CHECK-NEXT: %11 = vector.transfer_read %t[%i, %i], %f {permutation_map = affine_map<(d0, d1) -> (d0)>} : tensor<8x?xf32>, vector<4xf32>
// CHECK-NEXT: %12 = vector.transfer_read %t[%i, %i], %f : tensor<8x?xf32>, vector<f32>
// CHECK-NEXT: %13 = vector.constant_mask [3] : vector<4xi1>
// CHECK-NEXT: %14 = vector.mask %k { vector.transfer_write %v, %t[%i, %i] : vector<4xf32>, tensor<8x?xf32> } : vector<4xi1> -> tensor<8x?xf32>
// CHECK-NEXT: vector.mask %k { vector.transfer_write %v, %m[%i, %i] : vector<4xf32>, memref<8x8xf32> } {tag} : vector<4xi1>
// CHECK-NEXT: %15 = vector.mask %k, %v { vector.transfer_read %t[%i, %i], %f : tensor<8x?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
// CHECK-NEXT: %16 = vector.mask %k {
// CHECK-NEXT: vector.yield %v : vector<4xf32>
// CHECK-NEXT: } : vector<4xi1> -> vector<4xf32>
