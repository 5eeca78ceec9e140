// RUN: xdsl-opt --split-input-file --verify-diagnostics --parsing-diagnostics %s | filecheck %s

// CHECK: 'vector.contract' expects one size for each iterator
func.func @contract_of_other_sizes(%v: vector<4xf32>, %w: vector<2xf32>, %f: f32) {
  %0 = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %v, %w, %f : vector<4xf32>, vector<2xf32> into f32
  return
}

// -----

// CHECK: 'vector.transpose' expects a permutation of the dimensions
func.func @no_permutation(%v: vector<4xf32>) {
  %0 = vector.transpose %v, [1] : vector<4xf32> to vector<4xf32>
  return
}

// -----

// CHECK: 'vector.shape_cast' expects to keep the number of lanes
func.func @lanes_lost(%v: vector<4xf32>) {
  %0 = vector.shape_cast %v : vector<4xf32> to vector<3xf32>
  return
}

// -----

// CHECK: Expected `add`, `mul`, `minui`, `minsi`, `minnumf`, `maxui`, `maxsi`, `maxnumf`, `and`, `or`, `xor`, `maximumf`, or `minimumf`.
func.func @unknown_kind(%v: vector<4xf32>, %f: f32) {
  %0 = vector.multi_reduction <sum>, %v, %f [0] : vector<4xf32> to f32
  return
}

// -----

// CHECK: 'vector.multi_reduction' expects a result of the dimensions that are left
func.func @reduced_to_wrong_shape(%v: vector<4xf32>) {
  %0 = vector.multi_reduction <add>, %v, %v [0] : vector<4xf32> to vector<4xf32>
  return
}

// -----

// CHECK: 'vector.extract_strided_slice' expects a slice within the vector
func.func @slice_out_of_range(%v: vector<4xf32>) {
  %0 = vector.extract_strided_slice %v {offsets = [1], sizes = [4], strides = [1]} : vector<4xf32> to vector<4xf32>
  return
}

// -----

// CHECK: 'vector.constant_mask' expects sizes within the shape of its result
func.func @mask_too_large() {
  %0 = vector.constant_mask [5] : vector<4xi1>
  return
}

// -----

// CHECK: 'vector.mask' expects only one op to mask
func.func @two_ops_under_a_mask(%k: vector<4xi1>) {
  vector.mask %k {
    vector.print str "a"
    vector.print str "b"
  } : vector<4xi1>
  return
}

// -----

// CHECK: expected a permutation_map that fits the types
func.func @transfer_of_too_high_a_rank(%m: memref<f32>, %f: f32) {
  %0 = vector.transfer_read %m[], %f : memref<f32>, vector<4xf32>
  return
}

// -----

// CHECK: expected a permutation_map that fits the vector
func.func @masked_transfer_with_too_long_a_map(%v: vector<4xf32>, %m: memref<4x4xf32>, %i: index, %k: vector<4xi1>) {
  "vector.transfer_write"(%v, %m, %i, %i, %k) <{in_bounds = [false], permutation_map = affine_map<(d0, d1) -> (d0, d1)>, operandSegmentSizes = array<i32: 1, 1, 2, 1>}> : (vector<4xf32>, memref<4x4xf32>, index, index, vector<4xi1>) -> ()
  return
}
