// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'transform-interpreter' | filecheck %s

// Nothing leaves the loop that is the target.
// CHECK-LABEL: func.func @loop(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
module attributes {transform.with_named_sequence} {
  func.func @loop(%limit: i32) -> i32 {
    %one = arith.constant 1 : i32
    %zero = arith.constant 0 : i32
    %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
      %cell = memref.alloc() : memref<i32>
      memref.store %v, %cell[] : memref<i32>
      %more = arith.cmpi slt, %v, %limit : i32
      scf.condition(%more) %cell : memref<i32>
    } do {
  ^bb0(%seen: memref<i32>):
      %old = memref.load %seen[] : memref<i32>
      %next = arith.addi %old, %one : i32
      scf.yield %next : i32
    }
    %r = memref.load %last[] : memref<i32>
    return %r : i32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %found = transform.structured.match ops{["scf.while"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %found : !transform.any_op
    transform.yield
  }
}

// -----

// With the function as the target it does, and a second time changes nothing.
// CHECK-LABEL: func.func @function(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
module attributes {transform.with_named_sequence} {
  func.func @function(%limit: i32) -> i32 {
    %one = arith.constant 1 : i32
    %zero = arith.constant 0 : i32
    %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
      %cell = memref.alloc() : memref<i32>
      memref.store %v, %cell[] : memref<i32>
      %more = arith.cmpi slt, %v, %limit : i32
      scf.condition(%more) %cell : memref<i32>
    } do {
  ^bb0(%seen: memref<i32>):
      %old = memref.load %seen[] : memref<i32>
      %next = arith.addi %old, %one : i32
      scf.yield %next : i32
    }
    %r = memref.load %last[] : memref<i32>
    return %r : i32
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    %found = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %found : !transform.any_op
    transform.bufferization.buffer_loop_hoisting %found : !transform.any_op
    transform.yield
  }
}

// -----

// Inner loops of the target are hoisted from, and loops beside it are not.
// CHECK-LABEL: func.func @nest(
// CHECK: affine.for
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: scf.for
// CHECK: scf.for
// CHECK-NEXT: memref.alloc(
module attributes {transform.with_named_sequence} {
  func.func @nest(%n: index, %out: memref<i32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %one = arith.constant 1 : i32
    affine.for %j = 0 to 2 {
      scf.for %i = %c0 to %n step %c1 {
        %t = memref.alloc() : memref<i32>
        %x = memref.load %out[] : memref<i32>
        memref.store %x, %t[] : memref<i32>
        %y = memref.load %t[] : memref<i32>
        %z = arith.addi %y, %one : i32
        memref.store %z, %out[] : memref<i32>
      }
    }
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
    %found = transform.structured.match ops{["affine.for"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.bufferization.buffer_loop_hoisting %found : !transform.any_op
    transform.yield
  }
}
