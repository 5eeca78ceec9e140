// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'transform-interpreter' | filecheck %s

// A pass of this package gets its options.
// CHECK-LABEL: func.func @options(
// CHECK-NEXT: %small = memref.alloca(
// CHECK-NEXT: %large = memref.alloc(
module attributes {transform.with_named_sequence} {
  func.func @options() {
    %small = memref.alloc() : memref<2xi32>
    %large = memref.alloc() : memref<3xi32>
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %done = transform.apply_registered_pass "promote-buffers-to-stack" with options = {"max-alloc-size-in-bytes" = 8} to %root : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}

// -----

// A function may be the target, and xDSL's own passes still run.
// CHECK-LABEL: func.func @function(
// CHECK-NOT: %unused
// CHECK: memref.alloc(
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.alloc
module attributes {transform.with_named_sequence} {
  func.func @function(%n: index, %out: memref<i32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %one = arith.constant 1 : i32
    %unused = arith.constant 7 : i32
    scf.for %i = %c0 to %n step %c1 {
      %t = memref.alloc() : memref<i32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[] : memref<i32>
      %y = memref.load %t[] : memref<i32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
    }
    return
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %found = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    %hoisted = transform.apply_registered_pass "buffer-loop-hoisting" to %found : (!transform.any_op) -> !transform.any_op
    %done = transform.apply_registered_pass "dce" to %hoisted : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
