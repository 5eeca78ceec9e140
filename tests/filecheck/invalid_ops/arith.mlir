// RUN: xdsl-opt --split-input-file --verify-diagnostics --parsing-diagnostics %s | filecheck %s

// CHECK: expected one of: false, oeq, ogt, oge, olt, ole, one, ord, ueq, ugt, uge, ult, ule, une, uno, true
func.func @unknown_predicate(%f: f32) {
  %0 = arith.cmpf less, %f, %f : f32
  return
}

// -----

// CHECK: 'arith.select' expects a condition that is an i1 or has the shape of the result
func.func @condition_of_another_shape(%c: vector<2xi1>, %v: vector<4xf32>) {
  %0 = arith.select %c, %v, %v : vector<2xi1>, vector<4xf32>
  return
}

// -----

// CHECK: 'arith.fptosi' expects to keep the shape
func.func @cast_to_another_shape(%v: vector<4xf32>) {
  %0 = arith.fptosi %v : vector<4xf32> to i32
  return
}

// -----

// CHECK: 'arith.extsi' expects a result wider than its operand
func.func @narrowing_extension(%v: vector<4xi32>) {
  %0 = arith.extsi %v : vector<4xi32> to vector<4xi8>
  return
}
