// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

#each = affine_map<(i) -> (i)>
#trait = {indexing_maps = [#each, #each], iterator_types = ["parallel"], doc = "two outputs", tag}
func.func @generic_with_alias_and_two_results(%v: tensor<4xf32>) {
  %0:2 = linalg.generic #trait outs(%v, %v : tensor<4xf32>, tensor<4xf32>) {
  ^bb0(%x: f32, %y: f32):
    linalg.yield %y, %x : f32, f32
  } -> (tensor<4xf32>, tensor<4xf32>)
  return
}

// CHECK:      func.func @generic_with_alias_and_two_results(%v: tensor<4xf32>) {
// CHECK-NEXT: %0, %1 = linalg.generic {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>], iterator_types = ["parallel"], doc = "two outputs"} outs(%v, %v : tensor<4xf32>, tensor<4xf32>) attrs = {tag} {
// CHECK-NEXT: ^bb0(%x: f32, %y: f32):
// CHECK-NEXT: linalg.yield %y, %x : f32, f32
// CHECK-NEXT: } -> (tensor<4xf32>, tensor<4xf32>)

// -----

func.func @map(%v: tensor<4xf32>, %m: memref<4xindex>) {
  %0 = linalg.map { arith.addf {fastmath = #arith.fastmath<fast>} } ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) {tag}
  %1 = linalg.map ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) (%x: f32, %y: f32, %old: f32) {
    %swapped = arith.subf %y, %x : f32
    linalg.yield %swapped : f32
  }
  linalg.map outs(%m : memref<4xindex>) (%before: index) {
    %i = linalg.index 0 : index
    linalg.yield %i : index
  }
  return
}

// CHECK:      func.func @map(%v: tensor<4xf32>, %m: memref<4xindex>) {
// CHECK-NEXT: %0 = linalg.map { arith.addf {fastmath = #arith.fastmath<fast>} } ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>) {tag}
// CHECK-NEXT: %1 = linalg.map ins(%v, %v : tensor<4xf32>, tensor<4xf32>) outs(%v : tensor<4xf32>)
// CHECK-NEXT: (%x: f32, %y: f32, %old: f32) {
// CHECK-NEXT: %swapped = arith.subf %y, %x : f32
// CHECK-NEXT: linalg.yield %swapped : f32
// CHECK-NEXT: }
// CHECK-NEXT: linalg.map outs(%m : memref<4xindex>)
// CHECK-NEXT: (%before: index) {
// CHECK-NEXT: %i = linalg.index 0 : index
// CHECK-NEXT: linalg.yield %i : index

// -----

func.func @reduce(%a: tensor<4x4xf32>, %v: tensor<4xf32>, %is: tensor<4x4xi8>, %sums: tensor<4xi32>) {
  %0 = linalg.reduce { arith.subf } ins(%a : tensor<4x4xf32>) outs(%v : tensor<4xf32>) dimensions = [1] {tag}
  %1:2 = linalg.reduce ins(%a, %is : tensor<4x4xf32>, tensor<4x4xi8>) outs(%v, %sums : tensor<4xf32>, tensor<4xi32>) dimensions = [0] (%x: f32, %i: i8, %y: f32, %sum: i32) {
    %wide = arith.extsi %i : i8 to i32
    linalg.yield %x, %wide : f32, i32
  }
  return
}

// CHECK:      func.func @reduce(%a: tensor<4x4xf32>, %v: tensor<4xf32>, %is: tensor<4x4xi8>, %sums: tensor<4xi32>) {
// CHECK-NEXT: %0 = linalg.reduce ins(%a:tensor<4x4xf32>) outs(%v:tensor<4xf32>) dimensions = [1] {tag}
// CHECK-NEXT: (%1: f32, %2: f32) {
// CHECK-NEXT: %3 = arith.subf %2, %1 : f32
// CHECK-NEXT: linalg.yield %3 : f32
// CHECK-NEXT: }
// CHECK-NEXT: %4, %5 = linalg.reduce ins(%a, %is:tensor<4x4xf32>, tensor<4x4xi8>) outs(%v, %sums:tensor<4xf32>, tensor<4xi32>) dimensions = [0]
// CHECK-NEXT: (%x: f32, %i: i8, %y: f32, %sum: i32) {
// CHECK-NEXT: %wide = arith.extsi %i : i8 to i32
// CHECK-NEXT: linalg.yield %x, %wide : f32, i32

// -----

func.func @transpose_and_broadcast(%a: tensor<4x4xindex>, %m: memref<4xf32>, %wide: memref<2x4xf32>) {
  %0 = linalg.transpose ins(%a : tensor<4x4xindex>) outs(%a : tensor<4x4xindex>) permutation = [1, 0] {tag}
  linalg.broadcast ins(%m : memref<4xf32>) outs(%wide : memref<2x4xf32>) dimensions = [0] {tag}
  return
}

// CHECK:      func.func @transpose_and_broadcast(%a: tensor<4x4xindex>, %m: memref<4xf32>, %wide: memref<2x4xf32>) {
// CHECK-NEXT: %0 = linalg.transpose ins(%a:tensor<4x4xindex>) outs(%a:tensor<4x4xindex>) permutation = [1, 0] {tag}
// CHECK-NEXT: linalg.broadcast ins(%m:memref<4xf32>) outs(%wide:memref<2x4xf32>) dimensions = [0] {tag}
