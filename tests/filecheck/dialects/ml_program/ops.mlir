// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ MLIR_ROUNDTRIP %}

ml_program.global private mutable @g(dense<1.0> : tensor<4xf32>) : tensor<4xf32> {a}
ml_program.global public @c(dense<1> : tensor<4xi32>) : tensor<?xi32>
ml_program.global private mutable @u : tensor<4xf32>
ml_program.global private @e(#ml_program.extern : tensor<4xf32>) : tensor<4xf32>
ml_program.global private @untyped(#ml_program.extern<tensor<4xf32>>) : tensor<4xf32>
func.func @state() {
  %x = ml_program.global_load @g : tensor<4xf32> {a}
  %y = ml_program.global_load_const @c : tensor<?xi32> {a}
  ml_program.global_store @g = %x : tensor<4xf32> {a}
  return
}

// CHECK: ml_program.global private mutable @g(dense<1.000000e+00> : tensor<4xf32>) : tensor<4xf32> {a}
// CHECK: ml_program.global public @c(dense<1> : tensor<4xi32>) : tensor<?xi32>
// CHECK: ml_program.global private mutable @u : tensor<4xf32>
// CHECK: ml_program.global private @e(#ml_program.extern : tensor<4xf32>) : tensor<4xf32>
// CHECK: ml_program.global private @untyped(#ml_program.extern) : tensor<4xf32>
// CHECK: ml_program.global_load @g : tensor<4xf32> {a}
// CHECK: ml_program.global_load_const @c : tensor<?xi32> {a}
// CHECK: ml_program.global_store @g = %{{.*}} : tensor<4xf32> {a}
