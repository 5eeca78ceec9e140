// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'buffer-loop-hoisting' | filecheck %s

// A view of the buffer goes back to the first region, which reads it after the next write.
// ENTRY: carried_back
// ARGS: 3, _
// CHECK-LABEL: func.func @carried_back(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @carried_back(%limit: i32, %seed: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %r, %last = scf.while (%v = %zero, %previous = %seed) : (i32, memref<i32>) -> (i32, memref<i32>) {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    %was = memref.load %previous[] : memref<i32>
    %more = arith.cmpi slt, %v, %limit : i32
    scf.condition(%more) %was, %cell : i32, memref<i32>
  } do {
^bb0(%was: i32, %seen: memref<i32>):
    %old = memref.load %seen[] : memref<i32>
    %next = arith.addi %old, %one : i32
    %any = memref.cast %seen : memref<i32> to memref<*xi32>
    %view = memref.cast %any : memref<*xi32> to memref<i32>
    scf.yield %next, %view : i32, memref<i32>
  }
  return %r : i32
}

// -----

// A function without a body may keep the buffer.
// CHECK-LABEL: func.func @captured_in_loop(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func private @keep(memref<i32>)
func.func @captured_in_loop(%limit: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    func.call @keep(%cell) : (memref<i32>) -> ()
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

// The same holds for the result.
// CHECK-LABEL: func.func @result_captured(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func private @keep(memref<i32>)
func.func @result_captured(%limit: i32) -> i32 {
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
  func.call @keep(%last) : (memref<i32>) -> ()
  return %limit : i32
}

// -----

// The callee stores the buffer.
// CHECK-LABEL: func.func @stored_by_callee(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func private @hold(%m: memref<i32>, %in: memref<memref<i32>>) {
  memref.store %m, %in[] : memref<memref<i32>>
  return
}
func.func @stored_by_callee(%limit: i32, %holder: memref<memref<i32>>) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    func.call @hold(%cell, %holder) : (memref<i32>, memref<memref<i32>>) -> ()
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

// The second region stores the buffer.
// CHECK-LABEL: func.func @stored(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @stored(%limit: i32, %holder: memref<memref<i32>>) -> i32 {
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
    memref.store %seen, %holder[] : memref<memref<i32>>
    scf.yield %next : i32
  }
  %r = memref.load %last[] : memref<i32>
  return %r : i32
}

// -----

// An unknown op may keep it.
// CHECK-LABEL: func.func @unknown_user(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @unknown_user(%limit: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    "test.use"(%cell) : (memref<i32>) -> ()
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

// A tensor shows its memory.
// CHECK-LABEL: func.func @seen_as_tensor(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @seen_as_tensor(%limit: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    %t = bufferization.to_tensor %cell restrict : memref<i32> to tensor<i32>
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

// Each iteration frees it.
// ENTRY: freed
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @freed(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @freed(%limit: i32) -> i32 {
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
    memref.dealloc %seen : memref<i32>
    scf.yield %next : i32
  }
  %r = memref.load %last[] : memref<i32>
  return %r : i32
}

// -----

// Its address is observed.
// CHECK-LABEL: func.func @address_observed(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @address_observed(%limit: i32, %out: memref<index>) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloc() : memref<i32>
    memref.store %v, %cell[] : memref<i32>
    %at = memref.extract_aligned_pointer_as_index %cell : memref<i32> -> index
    memref.store %at, %out[] : memref<index>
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

// An invariant load relies on the contents never changing.
// CHECK-LABEL: func.func @invariant_load(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @invariant_load(%limit: i32) -> i32 {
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
    %fixed = memref.load %seen[] invariant(true) : memref<i32>
    scf.yield %next : i32
  }
  %r = memref.load %last[] : memref<i32>
  return %r : i32
}

// -----

// The size differs between iterations.
// ENTRY: size_varies
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @size_varies(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @size_varies(%limit: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<?xi32> {
    %i = arith.index_cast %v : i32 to index
    %n = arith.addi %i, %c1 : index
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

// A stack buffer that the loop hands on is left alone.
// ENTRY: on_stack
// ARGS: 3
// ARGS: 0
// CHECK-LABEL: func.func @on_stack(
// CHECK-NOT: memref.alloca(
// CHECK: scf.while
// CHECK: memref.alloca(
func.func @on_stack(%limit: i32) -> i32 {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<i32> {
    %cell = memref.alloca() : memref<i32>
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

// A reallocation reads and frees its source.
// CHECK-LABEL: func.func @reallocated(
// CHECK-NOT: memref.realloc
// CHECK: scf.while
// CHECK: memref.realloc
func.func @reallocated(%limit: i32, %small: memref<1xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %last = scf.while (%v = %zero) : (i32) -> memref<2xi32> {
    memref.store %v, %small[%c0] : memref<1xi32>
    %cell = memref.realloc %small : memref<1xi32> to memref<2xi32>
    memref.store %v, %cell[%c0] : memref<2xi32>
    %more = arith.cmpi slt, %v, %limit : i32
    scf.condition(%more) %cell : memref<2xi32>
  } do {
^bb0(%seen: memref<2xi32>):
    %old = memref.load %seen[%c0] : memref<2xi32>
    %next = arith.addi %old, %one : i32
    scf.yield %next : i32
  }
  %r = memref.load %last[%c0] : memref<2xi32>
  return %r : i32
}

// -----

// A parallel loop surrounds the loop.
// ENTRY: under_parallel_loop
// ARGS: 3, _
// CHECK-LABEL: func.func @under_parallel_loop(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @under_parallel_loop(%limit: i32, %out: memref<4xi32>) {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  scf.forall (%i) in (4) {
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

// An unknown loop may be parallel.
// CHECK-LABEL: func.func @under_unknown_loop(
// CHECK-NOT: memref.alloc(
// CHECK: scf.while
// CHECK: memref.alloc(
func.func @under_unknown_loop(%limit: i32) {
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  "test.loop"() ({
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
    "test.yield"() : () -> ()
  }) : () -> ()
  return
}
