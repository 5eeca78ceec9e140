// RUN: xdsl-opt %s --split-input-file --verify-diagnostics -p transform-interpreter | filecheck %s

// The fill is computed in the slice that it is then inserted into.
// CHECK-LABEL: func.func @eliminated
// CHECK: %[[PART:.*]] = tensor.extract_slice %t[2] [4] [1]
// CHECK: linalg.fill ins(%x : f32) outs(%[[PART]]
module attributes {transform.with_named_sequence} {
  func.func @eliminated(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
    %e = tensor.empty() : tensor<4xf32>
    %f = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
    %r = tensor.insert_slice %f into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
    return %r : tensor<8xf32>
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %f = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.bufferization.eliminate_empty_tensors %f : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK-LABEL: func.func @allocated
// CHECK-NEXT: %e = bufferization.alloc_tensor(%n) : tensor<?xf32>
module attributes {transform.with_named_sequence} {
  func.func @allocated(%n: index) -> tensor<?xf32> {
    %e = tensor.empty(%n) : tensor<?xf32>
    return %e : tensor<?xf32>
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %e = transform.structured.match ops{["tensor.empty"]} in %root : (!transform.any_op) -> !transform.op<"tensor.empty">
    %a = transform.bufferization.empty_tensor_to_alloc_tensor %e : (!transform.op<"tensor.empty">) -> !transform.op<"bufferization.alloc_tensor">
    transform.yield
  }
}

// -----

// CHECK-LABEL: func.func @padded
// CHECK: %[[NEW:.*]] = memref.alloc() : memref<6xf32, 3 : i64>
// CHECK: linalg.fill ins(%x : f32) outs(%[[NEW]]
// CHECK: memref.copy
// CHECK-NEXT: %p = bufferization.to_tensor %[[NEW]] restrict writable
// CHECK-NEXT: tensor.extract %p
// CHECK-NEXT: memref.dealloc %[[NEW]]
module attributes {transform.with_named_sequence} {
  func.func @padded(%t: tensor<4xf32>, %x: f32, %i: index) -> f32 {
    %p = tensor.pad %t low[1] high[1] {
    ^bb0(%j: index):
      tensor.yield %x : f32
    } : tensor<4xf32> to tensor<6xf32>
    %v = tensor.extract %p[%i] : tensor<6xf32>
    return %v : f32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %p = transform.structured.match ops{["tensor.pad"]} in %root : (!transform.any_op) -> !transform.any_op
    %buffer, %new = transform.structured.bufferize_to_allocation %p {memory_space = 3, emit_dealloc} : !transform.any_op
    transform.yield
  }
}

// -----

// An insertion keeps the other elements, so they are copied.
// CHECK-LABEL: func.func @destination_only
// CHECK: %[[NEW:.*]] = memref.alloca() : memref<4xf32>
// CHECK-NEXT: linalg.copy
// CHECK-NEXT: %[[TENSOR:.*]] = bufferization.to_tensor %[[NEW]] restrict writable
// CHECK-NEXT: tensor.insert %x into %[[TENSOR]]
module attributes {transform.with_named_sequence} {
  func.func @destination_only(%t: tensor<4xf32>, %x: f32, %i: index) -> tensor<4xf32> {
    %r = tensor.insert %x into %t[%i] : tensor<4xf32>
    return %r : tensor<4xf32>
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %p = transform.structured.match ops{["tensor.insert"]} in %root : (!transform.any_op) -> !transform.any_op
    %buffer, %new = transform.structured.bufferize_to_allocation %p {bufferize_destination_only, alloc_op = "memref.alloca", memcpy_op = "linalg.copy"} : !transform.any_op
    transform.yield
  }
}

// -----

// CHECK: cannot give 'tensor.extract' in @scalar an allocation
module attributes {transform.with_named_sequence} {
  func.func @scalar(%t: tensor<f32>) -> f32 {
    %v = tensor.extract %t[] : tensor<f32>
    return %v : f32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %p = transform.structured.match ops{["tensor.extract"]} in %root : (!transform.any_op) -> !transform.any_op
    %buffer, %new = transform.structured.bufferize_to_allocation %p : !transform.any_op
    transform.yield
  }
}
