// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ mlir-opt --split-input-file %s > %t %}
// RUN: %if mlir %{ xdsl-opt --split-input-file %s | mlir-opt --split-input-file | diff %t - %}

func.func @semi_affine(%n: index) {
  %0 = affine.apply affine_map<(d0)[s0] -> (d0 * s0)>(%n)[%n]
  %1 = affine.apply affine_map<()[s0, s1] -> (s0 ceildiv s1)>()[%n, %n]
  %2 = affine.apply affine_map<(d0)[s0] -> (2 * (d0 + 1) - (d0 + s0))>(%n)[%n]
  return
}

// CHECK:      func.func @semi_affine(%n: index) {
// CHECK-NEXT: %0 = affine.apply affine_map<(d0)[s0] -> ((d0 * s0))> (%n)[%n]
// CHECK-NEXT: %1 = affine.apply affine_map<()[s0, s1] -> ((s0 ceildiv s1))> ()[%n, %n]
// CHECK-NEXT: %2 = affine.apply affine_map<(d0)[s0] -> ((((d0 + 1) * 2) + ((d0 + s0) * -1)))> (%n)[%n]
