// RUN: xdsl-opt -p canonicalize %s | filecheck %s

// xDSL folds a comparison of a value with itself to a scalar, whatever the type.

// CHECK-LABEL: @compare
// CHECK-DAG: arith.constant true
// CHECK-DAG: arith.cmpi eq, %v, %v : vector<4xi32>
func.func @compare(%i: i32, %v: vector<4xi32>) -> (i1, vector<4xi1>) {
  %0 = arith.cmpi eq, %i, %i : i32
  %1 = arith.cmpi eq, %v, %v : vector<4xi32>
  return %0, %1 : i1, vector<4xi1>
}
