// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func @ops(%v: vector<4xf32>, %t: tensor<?xi32>, %c: i1, %f: f64, %i: i32, %m: memref<4xf32>, %is: memref<4xi32>) {
  %23 = math.erfc %v : vector<4xf32>
  %24 = math.clampf %f to [%f, %f] fastmath<fast> : f64
  %25:2 = math.sincos %f : f64
  %26 = math.isnan %v : vector<4xf32>
  %27 = math.isinf %f {tag} : f64
  %28 = math.isfinite %f {fastmath = #arith.fastmath<fast>} : f64
  %29 = math.isnormal %f : f64
  %34 = math.fpowi %f, %i : f64, i32
  return
}

// CHECK:      func.func @ops(%v: vector<4xf32>, %t: tensor<?xi32>, %c: i1, %f: f64, %i: i32, %m: memref<4xf32>, %is: memref<4xi32>) {
// CHECK-NEXT: %0 = math.erfc %v : vector<4xf32>
// CHECK-NEXT: %1 = math.clampf %f to [%f, %f] fastmath<fast> : f64
// CHECK-NEXT: %2, %3 = math.sincos %f : f64
// CHECK-NEXT: %4 = math.isnan %v : vector<4xf32>
// CHECK-NEXT: %5 = math.isinf %f {tag} : f64
// CHECK-NEXT: %6 = math.isfinite %f {fastmath = #arith.fastmath<fast>} : f64
// CHECK-NEXT: %7 = math.isnormal %f : f64
// CHECK-NEXT: %8 = math.fpowi %f, %i : f64, i32
