// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ MLIR_ROUNDTRIP %}

func.func @guarded(%w: !shape.witness, %e: i1, %s: tensor<?xindex>, %t: tensor<?xf32>, %x: tensor<4xf32>) {
  %w1 = shape.const_witness true {a}
  %w2 = shape.cstr_require %e, "no" {a}
  %w3 = shape.cstr_broadcastable %s, %s {a} : tensor<?xindex>, tensor<?xindex>
  %w4 = shape.cstr_eq %s, %s {a} : tensor<?xindex>, tensor<?xindex>
  %w5 = shape.assuming_all %w1, %w2 {a}
  %so = shape.shape_of %t {a} : tensor<?xf32> -> tensor<1xindex>
  %q = shape.assuming %w -> (tensor<4xf32>) { shape.assuming_yield {a} %x : tensor<4xf32> } {a}
  shape.assuming %w { }
  return
}

// CHECK: shape.const_witness true {a}
// CHECK: shape.cstr_require %{{.*}}, "no" {a}
// CHECK: shape.cstr_broadcastable %{{.*}}, %{{.*}} {a} : tensor<?xindex>, tensor<?xindex>
// CHECK: shape.cstr_eq %{{.*}}, %{{.*}} {a} : tensor<?xindex>, tensor<?xindex>
// CHECK: shape.assuming_all %{{.*}}, %{{.*}} {a}
// CHECK: shape.shape_of %{{.*}} {a} : tensor<?xf32> -> tensor<1xindex>
// CHECK: shape.assuming %{{.*}} -> (tensor<4xf32>) {
// CHECK: shape.assuming_yield {a} %{{.*}} : tensor<4xf32>
// CHECK: shape.assuming %{{.*}} {
// CHECK: shape.assuming_yield
