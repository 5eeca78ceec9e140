// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'buffer-loop-hoisting' | filecheck %s

// A temporary leaves a whole nest.
// ENTRY: nest
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @nest(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.alloc
func.func @nest(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    affine.for %j = 0 to 2 {
      %t = memref.alloc() : memref<i32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[] : memref<i32>
      %y = memref.load %t[] : memref<i32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
    }
  }
  return
}

// -----

// It also leaves a condition within the loop, but not one around the loop.
// ENTRY: conditions
// ARGS: 3, true, _
// ARGS: 3, false, _
// ARGS: 0, false, _
// CHECK-LABEL: func.func @conditions(
// CHECK: scf.if
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: scf.for
func.func @conditions(%n: index, %c: i1, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.if %c {
    scf.for %i = %c0 to %n step %c1 {
      scf.if %c {
        %t = memref.alloc() : memref<i32>
        %x = memref.load %out[] : memref<i32>
        memref.store %x, %t[] : memref<i32>
        %y = memref.load %t[] : memref<i32>
        %z = arith.addi %y, %one : i32
        memref.store %z, %out[] : memref<i32>
      }
    }
  }
  return
}

// -----

// The size depends on the outer loop only.
// ENTRY: size_from_outer_loop
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @size_from_outer_loop(
// CHECK: scf.for
// CHECK: memref.alloc(
// CHECK-NEXT: scf.for
func.func @size_from_outer_loop(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %n step %c1 {
      %size = arith.addi %i, %c1 : index
      %t = memref.alloc(%size) : memref<?xi32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[%c0] : memref<?xi32>
      %y = memref.load %t[%c0] : memref<?xi32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
    }
  }
  return
}

// -----

// A size that is computed in the loop from outer values moves along.
// ENTRY: size_computed_inside
// ARGS: 3, 2, _
// CHECK-LABEL: func.func @size_computed_inside(
// CHECK: memref.dim
// CHECK-NEXT: arith.muli
// CHECK-NEXT: memref.alloc(%size)
// CHECK-NEXT: scf.for
func.func @size_computed_inside(%n: index, %like: memref<?xi32>, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %d = memref.dim %like, %c0 : memref<?xi32>
    %size = arith.muli %d, %c2 : index
    %t = memref.alloc(%size) : memref<?xi32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[%c0] : memref<?xi32>
    %y = memref.load %t[%c0] : memref<?xi32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
  }
  return
}

// -----

// The size is negative just where the loop does not run.
// ENTRY: size_may_be_negative
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @size_may_be_negative(
// CHECK: %[[RUNS:.*]] = arith.cmpi slt, %c0, %n
// CHECK: %[[SAFE:.*]] = arith.select %[[RUNS]], %size
// CHECK-NEXT: memref.alloc(%[[SAFE]])
// CHECK-NEXT: scf.for
func.func @size_may_be_negative(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %twice = arith.addi %n, %n : index
    %size = arith.subi %twice, %c1 : index
    %t = memref.alloc(%size) : memref<?xi32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[%c0] : memref<?xi32>
    %y = memref.load %t[%c0] : memref<?xi32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
  }
  return
}

// -----

// A division might be by zero outside the loop.
// ENTRY: size_divides
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @size_divides(
// CHECK-NOT: memref.alloc(
// CHECK: scf.for
// CHECK: memref.alloc(
func.func @size_divides(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %size = arith.divui %c4, %n : index
    %t = memref.alloc(%size) : memref<?xi32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[%c0] : memref<?xi32>
    %y = memref.load %t[%c0] : memref<?xi32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
  }
  return
}

// -----

// A temporary that only meets a carried buffer in a select is not carried.
// ENTRY: meets_carried
// ARGS: 3, true, _
// ARGS: 3, false, _
// ARGS: 0, false, _
// CHECK-LABEL: func.func @meets_carried(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.alloc
func.func @meets_carried(%n: index, %c: i1, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%state = %out) -> (memref<i32>) {
    %t = memref.alloc() : memref<i32>
    %either = arith.select %c, %t, %state : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %either[] : memref<i32>
    %y = memref.load %either[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    scf.yield %state : memref<i32>
  }
  return
}

// -----

// A callee hands the buffer back, and the loop carries that.
// ENTRY: carried_through_call
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @carried_through_call(
// CHECK-NOT: memref.alloc(
// CHECK: scf.for
// CHECK: memref.alloc(
func.func private @same(%m: memref<i32>) -> memref<i32> {
  return %m : memref<i32>
}
func.func @carried_through_call(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%state = %out) -> (memref<i32>) {
    %t = memref.alloc() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    %back = func.call @same(%t) : (memref<i32>) -> memref<i32>
    scf.yield %back : memref<i32>
  }
  return
}

// -----

// A stack buffer that stays within its iteration is hoisted.
// ENTRY: on_stack
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @on_stack(
// CHECK: memref.alloca(
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.alloc
func.func @on_stack(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    %t = memref.alloca() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
  }
  return
}

// -----

// Each parallel iteration keeps a buffer of its own.
// ENTRY: in_parallel_body
// ARGS: 2
// CHECK-LABEL: func.func @in_parallel_body(
// CHECK: scf.parallel
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: scf.for
func.func @in_parallel_body(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  scf.parallel (%p) = (%c0) to (%c4) step (%c1) {
    scf.for %i = %c0 to %n step %c1 {
      %t = memref.alloc() : memref<i32>
      memref.store %one, %t[] : memref<i32>
    }
    scf.reduce
  }
  return
}

// -----

// Nothing leaves an unknown loop.
// CHECK-LABEL: func.func @in_unknown_loop(
// CHECK-NOT: memref.alloc(
// CHECK: "test.loop"
// CHECK: memref.alloc(
func.func @in_unknown_loop(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    "test.loop"() ({
      %t = memref.alloc() : memref<i32>
      %x = memref.load %out[] : memref<i32>
      memref.store %x, %t[] : memref<i32>
      %y = memref.load %t[] : memref<i32>
      %z = arith.addi %y, %one : i32
      memref.store %z, %out[] : memref<i32>
      "test.yield"() : () -> ()
    }) : () -> ()
  }
  return
}
