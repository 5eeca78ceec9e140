// RUN: xdsl-opt %s --split-input-file --verify-diagnostics -p transform-interpreter | filecheck %s

// CHECK: names the unknown pass 'no-such-pass'
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %done = transform.apply_registered_pass "no-such-pass" to %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// CHECK: supports only builtin.module targets and functions, but was given 'memref.alloc' in @f
module attributes {transform.with_named_sequence} {
  func.func @f() {
    %small = memref.alloc() : memref<2xi32>
    %large = memref.alloc() : memref<3xi32>
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %found = transform.structured.match ops{["memref.alloc"]} in %root : (!transform.any_op) -> !transform.any_op
    %done = transform.bufferization.one_shot_bufferize %found : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// CHECK: would change the signature of @f
module attributes {transform.with_named_sequence} {
  func.func @f(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, f32) {
    %c0 = arith.constant 0 : index
    %new = tensor.insert %x into %t[%c0] : tensor<4xf32>
    %old = tensor.extract %t[%c0] : tensor<4xf32>
    return %new, %old : tensor<4xf32>, f32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %found = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %done = transform.bufferization.one_shot_bufferize %found {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// CHECK: 'memcpy_op' must be one of memref.copy, linalg.copy
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %done = transform.bufferization.one_shot_bufferize %root {memcpy_op = "dma"} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// CHECK: 'print_conflicts' requires 'test_analysis_only'
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %done = transform.bufferization.one_shot_bufferize %root {print_conflicts = true} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
