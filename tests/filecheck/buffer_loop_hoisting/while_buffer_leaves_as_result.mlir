// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'buffer-loop-hoisting' | filecheck %s

// The buffer reaches the second region and the result, but never the next iteration.
// ENTRY: plain
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @plain(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func @plain(%limit: i32) -> i32 {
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

// -----

// The size is fixed before the loop. The first region always runs, so it is used as it is.
// ENTRY: fixed_size
// ARGS: 3, 2
// CHECK-LABEL: func.func @fixed_size(
// CHECK: memref.alloc(%n)
// CHECK-NEXT: scf.while
func.func @fixed_size(%limit: i32, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<?xi32> {
    %cell = memref.alloc(%n) : memref<?xi32>
    memref.store %v, %cell[%c0] : memref<?xi32>
    %more = arith.cmpi slt, %v, %limit : i32
    scf.condition(%more) %cell : memref<?xi32>
  } do {
^bb0(%seen: memref<?xi32>):
    %old = memref.load %seen[%c0] : memref<?xi32>
    %next = arith.addi %old, %one : i32
    scf.yield %next : i32
  }
  %r = memref.load %last[%c0] : memref<?xi32>
  return %r : i32
}

// -----

// Another buffer goes round the loop.
// ENTRY: other_carried
// ARGS: 3, _
// CHECK-LABEL: func.func @other_carried(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func @other_carried(%limit: i32, %total: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last, %sum = scf.while (%v = %zero, %kept = %total) : (i32, memref<i32>) -> (memref<i32>, memref<i32>) {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    %more = arith.cmpi slt, %v, %limit : i32
    scf.condition(%more) %cell, %kept : memref<i32>, memref<i32>
  } do {
^bb0(%seen: memref<i32>, %kept: memref<i32>):
    %old = memref.load %seen[] : memref<i32>
    memref.store %old, %kept[] : memref<i32>
    %next = arith.addi %old, %one : i32
    scf.yield %next, %kept : i32, memref<i32>
  }
  %r = memref.load %last[] : memref<i32>
  return %r : i32
}

// -----

// The result is read through a subview and a cast.
// ENTRY: result_viewed
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @result_viewed(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func @result_viewed(%limit: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<3xi32> {
    %cell = memref.alloc() : memref<3xi32>
    memref.store %v, %cell[%c0] : memref<3xi32>
    %more = arith.cmpi slt, %v, %limit : i32
    scf.condition(%more) %cell : memref<3xi32>
  } do {
^bb0(%seen: memref<3xi32>):
    %old = memref.load %seen[%c0] : memref<3xi32>
    %next = arith.addi %old, %one : i32
    scf.yield %next : i32
  }
  %head = memref.subview %last[0] [1] [1] : memref<3xi32> to memref<1xi32, strided<[1]>>
  %any = memref.cast %head : memref<1xi32, strided<[1]>> to memref<?xi32, strided<[1]>>
  %r = memref.load %any[%c0] : memref<?xi32, strided<[1]>>
  return %r : i32
}

// -----

// The result is used in a nested region.
// ENTRY: result_read_under_if
// ARGS: 3, true
// CHECK-LABEL: func.func @result_read_under_if(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func @result_read_under_if(%limit: i32, %look: i1) -> i32 {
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
  %r = scf.if %look -> (i32) {
    %x = memref.load %last[] : memref<i32>
    scf.yield %x : i32
  } else {
    scf.yield %zero : i32
  }
  return %r : i32
}

// -----

// The result dies within an iteration of the outer loop, so the buffer leaves both.
// ENTRY: nested_in_for
// ARGS: 3, _
// CHECK-LABEL: func.func @nested_in_for(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.alloc
func.func @nested_in_for(%limit: i32, %out: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  scf.for %i = %c0 to %c4 step %c1 {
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
    memref.store %r, %out[%i] : memref<4xi32>
  }
  return
}

// -----

// The outer loop carries the result, so the buffer leaves only the inner one.
// ENTRY: carried_by_outer_for
// ARGS: 3, _
// CHECK-LABEL: func.func @carried_by_outer_for(
// CHECK: scf.for
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: scf.while
func.func @carried_by_outer_for(%limit: i32, %first: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %all = scf.for %i = %c0 to %c4 step %c1 iter_args(%previous = %first) -> (memref<i32>) {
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
    %x = memref.load %previous[] : memref<i32>
    %y = arith.addi %x, %one : i32
    memref.store %y, %last[] : memref<i32>
    memref.store %y, %first[] : memref<i32>
    scf.yield %last : memref<i32>
  }
  return
}

// -----

// The callee's body shows that it keeps nothing.
// ENTRY: lent_to_known_callee
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @lent_to_known_callee(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func private @touch(%m: memref<i32>) {
  %x = memref.load %m[] : memref<i32>
  memref.store %x, %m[] : memref<i32>
  return
}
func.func @lent_to_known_callee(%limit: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    func.call @touch(%cell) : (memref<i32>) -> ()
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

// -----

// The one free comes after the loop.
// ENTRY: freed_after_loop
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @freed_after_loop(
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func @freed_after_loop(%limit: i32) -> i32 {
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
  memref.dealloc %last : memref<i32>
  return %r : i32
}

// -----

// A loop in a block that nothing reaches is hoisted within that block.
// CHECK-LABEL: func.func @unreachable(
// CHECK: return
// CHECK-NEXT: ^
// CHECK: memref.alloc(
// CHECK-NEXT: scf.while
// CHECK-NOT: memref.alloc
func.func @unreachable(%limit: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  return %limit : i32
^dead:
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

// -----

// An unknown op in the module may be a function. The buffer stays in it, though its size is outside.
// CHECK: "test.function"
// CHECK: memref.alloc(%n)
// CHECK-NEXT: scf.while
%n = arith.constant 2 : index
"test.function"() ({
^bb0(%limit: i32, %zero: i32, %one: i32, %c0: index):
  %last = scf.while (%v = %zero) : (i32) -> memref<?xi32> {
    %cell = memref.alloc(%n) : memref<?xi32>
    memref.store %v, %cell[%c0] : memref<?xi32>
    %more = arith.cmpi slt, %v, %limit : i32
    scf.condition(%more) %cell : memref<?xi32>
  } do {
  ^bb0(%seen: memref<?xi32>):
    %old = memref.load %seen[%c0] : memref<?xi32>
    %next = arith.addi %old, %one : i32
    scf.yield %next : i32
  }
  "test.return"() : () -> ()
}) : () -> ()
