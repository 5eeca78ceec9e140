// RUN: xdsl-opt %s -p 'one-shot-bufferize{bufferize-function-boundaries test-analysis-only print-conflicts dump-alias-sets}' | filecheck %s

func.func @f(%t: tensor<4xf32>, %x: f32, %i: index) -> (tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) {
  %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %u = tensor.insert %x into %t[%i] : tensor<4xf32>
  %w = tensor.insert %x into %c[%i] : tensor<4xf32>
  return %t, %u, %w : tensor<4xf32>, tensor<4xf32>, tensor<4xf32>
}

// CHECK:      @f(%t: tensor<4xf32> {bufferization.access = "read"}
// CHECK-SAME:   "C_0[DEF: bbArg 0]"
// CHECK-NEXT: %c = arith.constant {"W_0[NOT-WRITABLE: result 0]", __opresult_alias_set_attr__ = {{.}}["%c"]]}
// CHECK-NEXT: %u = tensor.insert {{.*}}__inplace_operands_attr__ = ["none", "false", "none"], "C_0[CONFL-WRITE: 1]"
// CHECK-NEXT: %w = tensor.insert {{.*}}__inplace_operands_attr__ = ["none", "false", "none"]
// CHECK-NEXT: func.return {__inplace_operands_attr__ = ["true", "true", "true"], __equivalent_func_args__ = [0 : i64, -1 : i64, -1 : i64], "C_0[READ: 0]"}
