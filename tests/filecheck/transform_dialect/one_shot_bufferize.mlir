// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'transform-interpreter' | filecheck %s

// The layout and the attributes are the options of the pass.
// CHECK-LABEL: func.func @module(
// CHECK-SAME: memref<4xf32>, %x: f32) -> (memref<4xf32>, f32)
// CHECK: linalg.copy
// CHECK: memref.store
module attributes {transform.with_named_sequence} {
  func.func @module(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, f32) {
    %c0 = arith.constant 0 : index
    %new = tensor.insert %x into %t[%c0] : tensor<4xf32>
    %old = tensor.extract %t[%c0] : tensor<4xf32>
    return %new, %old : tensor<4xf32>, f32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %done = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true, memcpy_op = "linalg.copy"} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// A function keeps its signature, and its constants become globals of its module.
// CHECK: memref.global "private" constant
// CHECK-LABEL: func.func @function(
// CHECK-SAME: -> (tensor<4xf32>, f32)
// CHECK: memref.get_global
// CHECK: memref.copy
// CHECK: bufferization.to_tensor
module attributes {transform.with_named_sequence} {
  func.func @function(%t: tensor<4xf32>, %x: f32) -> (tensor<4xf32>, f32) {
    %c0 = arith.constant 0 : index
    %k = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
    %new = tensor.insert %x into %k[%c0] : tensor<4xf32>
    %old = tensor.extract %k[%c0] : tensor<4xf32>
    return %new, %old : tensor<4xf32>, f32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %found = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %done = transform.bufferization.one_shot_bufferize %found : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
