// RUN: XDSL_ROUNDTRIP
// RUN: %if mlir %{ MLIR_ROUNDTRIP %}

module attributes {transform.with_named_sequence} {
transform.named_sequence @m(%a: !transform.any_op, %e: !transform.op<"tensor.empty">) {
  transform.bufferization.eliminate_empty_tensors %a {a} : !transform.any_op
  %r = transform.bufferization.empty_tensor_to_alloc_tensor %e {a} : (!transform.op<"tensor.empty">) -> !transform.op<"bufferization.alloc_tensor">
  %b, %n = transform.structured.bufferize_to_allocation %a {alloc_op = "memref.alloca", bufferize_destination_only, emit_dealloc, memcpy_op = "linalg.copy", memory_space = 3} : !transform.any_op
  %b1, %n1 = transform.structured.bufferize_to_allocation %a : !transform.any_op
  transform.yield
}}

// CHECK: transform.named_sequence @m(%{{.*}}: !transform.any_op, %{{.*}}: !transform.op<"tensor.empty">) {
// CHECK: transform.bufferization.eliminate_empty_tensors %{{.*}} {a} : !transform.any_op
// CHECK: transform.bufferization.empty_tensor_to_alloc_tensor %{{.*}} {a} : (!transform.op<"tensor.empty">) -> !transform.op<"bufferization.alloc_tensor">
// CHECK: transform.structured.bufferize_to_allocation %{{.*}} {alloc_op = "memref.alloca", bufferize_destination_only, emit_dealloc, memcpy_op = "linalg.copy", memory_space = 3 : i64} : !transform.any_op
// CHECK: transform.structured.bufferize_to_allocation %{{.*}} : !transform.any_op
// CHECK: transform.yield
