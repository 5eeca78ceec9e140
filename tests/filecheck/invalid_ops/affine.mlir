// RUN: xdsl-opt --split-input-file --verify-diagnostics --parsing-diagnostics %s | filecheck %s

// CHECK: 'affine.max' expects an operand for each input of its map
func.func @max_without_operands() {
  %0 = affine.max affine_map<(d0) -> (d0, 0)>()
  return
}

// -----

// CHECK: 'affine.if' expects an else region for its results
func.func @results_without_else(%n: index) {
  %0 = affine.if affine_set<(d0) : (d0 >= 0)>(%n) -> index { affine.yield %n : index }
  return
}

// -----

// CHECK: 'affine.parallel' expects two bounds and a step for each loop
func.func @bound_missing() {
  affine.parallel (%i, %j) = (0, 0) to (4) {}
  return
}

// -----

// CHECK: 'affine.delinearize_index' expects a size for each index, but the first may lack one
func.func @basis_too_short(%n: index) {
  %0:3 = affine.delinearize_index %n into (4) : index, index, index
  return
}
