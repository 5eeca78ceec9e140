// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

#set = affine_set<(d0)[s0] : (d0 - 2 >= 0, s0 - d0 == 0)>
func.func @ops(%m: memref<8x8xf32>, %n: index, %f: f32, %t: tensor<4xf32>) -> f32 {
  affine.for %i = 0 to min affine_map<()[s0] -> (s0, 8)>()[%n] step 2 {
    %v = affine.load %m[%i + 1, symbol(%n) - %i * 2] {tag} : memref<8x8xf32>
    affine.store %v, %m[%n, %i floordiv 2 + %n mod 3] {tag} : memref<8x8xf32>
    affine.if #set(%i)[%n] {
      affine.store %v, %m[%i, %i] : memref<8x8xf32>
    } {tag}
    %r = affine.if #set(%i)[%n] -> f32 {
      affine.yield %v : f32
    } else {
      affine.yield %f : f32
    }
    %w = affine.vector_load %m[%i, symbol(%n)] : memref<8x8xf32>, vector<2xf32>
    affine.vector_store %w, %m[0, %i] : memref<8x8xf32>, vector<2xf32>
    %a = affine.apply affine_map<(d0)[s0] -> (d0 * -2 - s0 + 3)>(%i)[%n] {tag}
    %b = affine.min affine_map<(d0) -> (-d0 + 10, 4)>(%i) {tag}
    %c = affine.max affine_map<(d0)[s0] -> (d0 - 10, s0)>(%i)[%n]
  }
  %s = affine.parallel (%i, %j) = (0, max(1, symbol(%n))) to (min(%n, 8), symbol(%n) + 1) step (1, 2) reduce ("addf") -> f32 {
    affine.yield %f : f32
  } {tag}
  affine.parallel (%i) = (0) to (8) {
  }
  %d:2 = affine.delinearize_index %n into (%n, 4) : index, index
  %e:3 = affine.delinearize_index %n into (2, 4) : index, index, index
  %l = affine.linearize_index disjoint [%d#0, %d#1] by (%n, 4) : index
  %k = affine.linearize_index [%d#0, %d#1] by (4) : index
  %x:2 = affine.for %i = 0 to 4 iter_args(%p = %t, %q = %n) -> (tensor<4xf32>, index) {
    affine.yield %p, %q : tensor<4xf32>, index
  }
  %y = affine.load %m[%x#1, 0] : memref<8x8xf32>
  return %s : f32
}

// CHECK:      func.func @ops(%m: memref<8x8xf32>, %n: index, %f: f32, %t: tensor<4xf32>) -> f32 {
// CHECK-NEXT: affine.for %i = 0 to min affine_map<()[s0] -> (s0, 8)>()[%n] step 2 {
// CHECK-NEXT: %v = affine.load %m[%i + 1, symbol(%n) + %i * -2] {tag} : memref<8x8xf32>
// CHECK-NEXT: affine.store %v, %m[%n, %i floordiv 2 + %n mod 3] {tag} : memref<8x8xf32>
// CHECK-NEXT: affine.if affine_set<(d0)[s0] : ((d0 + -2) >= 0, (s0 + (d0 * -1)) == 0)>(%i)[%n] {
// CHECK-NEXT: affine.store %v, %m[%i, %i] : memref<8x8xf32>
// CHECK-NEXT: } {tag}
// CHECK-NEXT: %r = affine.if affine_set<(d0)[s0] : ((d0 + -2) >= 0, (s0 + (d0 * -1)) == 0)>(%i)[%n] -> f32 {
// CHECK-NEXT: affine.yield %v : f32
// CHECK-NEXT: } else {
// CHECK-NEXT: affine.yield %f : f32
// CHECK-NEXT: }
// CHECK-NEXT: %w = affine.vector_load %m[%i, symbol(%n)] : memref<8x8xf32>, vector<2xf32>
// CHECK-NEXT: affine.vector_store %w, %m[0, %i] : memref<8x8xf32>, vector<2xf32>
// CHECK-NEXT: %a = affine.apply affine_map<(d0)[s0] -> ((((d0 * -2) + (s0 * -1)) + 3))> (%i)[%n] {tag}
// CHECK-NEXT: %b = affine.min affine_map<(d0) -> (((d0 * -1) + 10), 4)> (%i) {tag}
// CHECK-NEXT: %c = affine.max affine_map<(d0)[s0] -> ((d0 + -10), s0)> (%i)[%n]
// CHECK-NEXT: }
// CHECK-NEXT: %s = affine.parallel (%i_1, %j) = (0, max(1, symbol(%n))) to (min(%n, 8), symbol(%n) + 1) step (1, 2) reduce ("addf") -> (f32) {
// CHECK-NEXT: affine.yield %f : f32
// CHECK-NEXT: } {tag}
// CHECK-NEXT: affine.parallel (%i_2) = (0) to (8) {
// CHECK-NEXT: }
// CHECK-NEXT: %d, %d_1 = affine.delinearize_index %n into (%n, 4) : index, index
// CHECK-NEXT: %e, %e_1, %e_2 = affine.delinearize_index %n into (2, 4) : index, index, index
// CHECK-NEXT: %l = affine.linearize_index disjoint [%d, %d_1] by (%n, 4) : index
// CHECK-NEXT: %k = affine.linearize_index [%d, %d_1] by (4) : index
// CHECK-NEXT: %x, %x_1 = affine.for %i_3 = 0 to 4 iter_args(%p = %t, %q = %n) -> (tensor<4xf32>, index) {
// CHECK-NEXT: affine.yield %p, %q : tensor<4xf32>, index
// CHECK-NEXT: }
// CHECK-NEXT: %y = affine.load %m[%x_1, 0] : memref<8x8xf32>
// CHECK-NEXT: func.return %s : f32
