// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'buffer-hoisting' | filecheck %s

// The buffer becomes a result of two nested conditions.
// ENTRY: nested_ifs
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @nested_ifs(
// CHECK: memref.alloc(
// CHECK-NEXT: %r = scf.if
// CHECK-NOT: memref.alloc
func.func @nested_ifs(%c: i1, %out: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %r = scf.if %c -> (memref<i32>) {
    %inner = scf.if %c -> (memref<i32>) {
      %t = memref.alloc() : memref<i32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[] : memref<i32>
      %y = memref.load %t[] : memref<i32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
      scf.yield %t : memref<i32>
    } else {
      scf.yield %out : memref<i32>
    }
    scf.yield %inner : memref<i32>
  } else {
    scf.yield %out : memref<i32>
  }
  %v = memref.load %r[] : memref<i32>
  return %v : i32
}

// -----

// The buffer becomes an argument of the block where the branches meet.
// ENTRY: diamond
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @diamond(
// CHECK: memref.alloc(
// CHECK-NEXT: cf.cond_br
// CHECK-NOT: memref.alloc
func.func @diamond(%c: i1, %out: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  cf.cond_br %c, ^make, ^meet(%out : memref<i32>)
^make:
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  cf.br ^meet(%t : memref<i32>)
^meet(%r: memref<i32>):
  %v = memref.load %r[] : memref<i32>
  return %v : i32
}

// -----

// A buffer that stays in its branch is already where it dominates its uses.
// ENTRY: local
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @local(
// CHECK-NOT: memref.alloc(
// CHECK: scf.if
// CHECK: memref.alloc(
func.func @local(%c: i1, %out: memref<i32>) {
  %one = arith.constant 1 : i32
  scf.if %c {
    %t = memref.alloc() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
  }
  return
}

// -----

// It goes no higher than its size, which the condition may have kept from being negative.
// ENTRY: size_in_outer_branch
// ARGS: 3, true, true, 1, _
// ARGS: 0, true, false, 1, _
// CHECK-LABEL: func.func @size_in_outer_branch(
// CHECK: scf.if
// CHECK: %size = arith.subi
// CHECK: arith.select %d, %size
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: %inner = scf.if
func.func @size_in_outer_branch(%n: index, %c: i1, %d: i1, %other: memref<?xi32>, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %r = scf.if %c -> (memref<?xi32>) {
    %size = arith.subi %n, %c1 : index
    %inner = scf.if %d -> (memref<?xi32>) {
      %t = memref.alloc(%size) : memref<?xi32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[%c0] : memref<?xi32>
      %y = memref.load %t[%c0] : memref<?xi32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
      scf.yield %t : memref<?xi32>
    } else {
      scf.yield %other : memref<?xi32>
    }
    scf.yield %inner : memref<?xi32>
  } else {
    scf.yield %other : memref<?xi32>
  }
  return
}

// -----

// It stays in its loop.
// ENTRY: in_loop
// ARGS: 3, true, _
// ARGS: 3, false, _
// ARGS: 0, false, _
// CHECK-LABEL: func.func @in_loop(
// CHECK: scf.for
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: scf.if
func.func @in_loop(%n: index, %c: i1, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %all = scf.for %i = %c0 to %n step %c1 iter_args(%old = %out) -> (memref<i32>) {
    %r = scf.if %c -> (memref<i32>) {
      %t = memref.alloc() : memref<i32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[] : memref<i32>
      %y = memref.load %t[] : memref<i32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
      scf.yield %t : memref<i32>
    } else {
      scf.yield %old : memref<i32>
    }
    scf.yield %r : memref<i32>
  }
  return
}

// -----

// The other branch would leak a buffer that the program frees.
// ENTRY: freed
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @freed(
// CHECK-NOT: memref.alloc(
// CHECK: scf.if
// CHECK: memref.alloc(
func.func @freed(%c: i1, %out: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %r = scf.if %c -> (memref<i32>) {
    %t = memref.alloc() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    scf.yield %t : memref<i32>
  } else {
    scf.yield %out : memref<i32>
  }
  %v = memref.load %r[] : memref<i32>
  scf.if %c {
    memref.dealloc %r : memref<i32>
  }
  return %v : i32
}

// -----

// It would also leak one that the caller frees.
// CHECK-LABEL: func.func @returned(
// CHECK-NOT: memref.alloc(
// CHECK: scf.if
// CHECK: memref.alloc(
func.func @returned(%c: i1, %out: memref<i32>) -> memref<i32> {
  %one = arith.constant 1 : i32
  %r = scf.if %c -> (memref<i32>) {
    %t = memref.alloc() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    scf.yield %t : memref<i32>
  } else {
    scf.yield %out : memref<i32>
  }
  return %r : memref<i32>
}

// -----

// Stack buffers stay.
// ENTRY: on_stack
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @on_stack(
// CHECK-NOT: memref.alloca(
// CHECK: scf.if
// CHECK: memref.alloca(
func.func @on_stack(%c: i1, %out: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %r = scf.if %c -> (memref<i32>) {
    %t = memref.alloca() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    scf.yield %t : memref<i32>
  } else {
    scf.yield %out : memref<i32>
  }
  %v = memref.load %r[] : memref<i32>
  return %v : i32
}

// -----

// A buffer in a block that never runs does not move into one that does.
// ENTRY: unreachable
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @unreachable(
// CHECK-NOT: memref.alloc(
// CHECK: ^dead
// CHECK: memref.alloc(
func.func @unreachable(%c: i1, %out: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  cf.br ^meet(%out : memref<i32>)
^dead:
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  cf.br ^meet(%t : memref<i32>)
^meet(%r: memref<i32>):
  %v = memref.load %r[] : memref<i32>
  return %v : i32
}
