// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'promote-buffers-to-stack' | filecheck %s

// Alignment and memory space are kept.
// ENTRY: small
// ARGS: _
// CHECK-LABEL: func.func @small(
// CHECK: memref.alloca() {alignment = 32 : i64} : memref<256xi32, 1
func.func @small(%out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %t = memref.alloc() {alignment = 32 : i64} : memref<256xi32, 1>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[%c0] : memref<256xi32, 1>
  %y = memref.load %t[%c0] : memref<256xi32, 1>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  return
}

// -----

// It may be a result of a region, as long as it stays in the function.
// ENTRY: result_of_if
// ARGS: true, _
// ARGS: false, _
// CHECK-LABEL: func.func @result_of_if(
// CHECK: memref.alloca(
// CHECK-NOT: memref.alloc(
func.func @result_of_if(%c: i1, %out: memref<i32>) -> i32 {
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
  return %v : i32
}

// -----

// In a loop it is hoisted, so that the stack does not grow.
// ENTRY: in_loop
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @in_loop(
// CHECK: memref.alloca(
// CHECK-NEXT: scf.for
// CHECK-NOT: memref.alloc
func.func @in_loop(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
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

// -----

// A scope in a loop gives the stack back each time.
// ENTRY: in_scope
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @in_scope(
// CHECK: memref.alloca_scope
// CHECK-NEXT: memref.alloca(
func.func @in_scope(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 {
    memref.alloca_scope {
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

// It outlives its scope.
// ENTRY: leaves_scope
// ARGS: _
// CHECK-LABEL: func.func @leaves_scope(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @leaves_scope(%out: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %r = memref.alloca_scope -> (memref<i32>) {
    %t = memref.alloc() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    memref.alloca_scope.return %t : memref<i32>
  }
  %v = memref.load %r[] : memref<i32>
  return %v : i32
}

// -----

// Each iteration needs a buffer of its own.
// ENTRY: carried
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @carried(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @carried(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%old = %out) -> (memref<i32>) {
    %t = memref.alloc() : memref<i32>
    %x = memref.load %out[] : memref<i32>
    memref.store %x, %t[] : memref<i32>
    %y = memref.load %t[] : memref<i32>
    %z = arith.addi %y, %one : i32
    memref.store %z, %out[] : memref<i32>
    scf.yield %t : memref<i32>
  }
  return
}

// -----

// It may be returned.
// CHECK-LABEL: func.func @returned(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @returned(%c: i1, %out: memref<i32>) -> memref<i32> {
  %one = arith.constant 1 : i32
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  %r = arith.select %c, %t, %out : memref<i32>
  return %r : memref<i32>
}

// -----

// It is freed.
// ENTRY: freed
// ARGS: _
// CHECK-LABEL: func.func @freed(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @freed(%out: memref<i32>) {
  %one = arith.constant 1 : i32
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  memref.dealloc %t : memref<i32>
  return
}

// -----

// It is stored where the caller finds it.
// CHECK-LABEL: func.func @stored(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @stored(%holder: memref<memref<i32>>) {
  %t = memref.alloc() : memref<i32>
  memref.store %t, %holder[] : memref<memref<i32>>
  return
}

// -----

// Its layout makes it large.
// CHECK-LABEL: func.func @strided(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @strided() {
  %t = memref.alloc() : memref<2xi32, strided<[4096]>>
  return
}

// -----

// Its size has no bound.
// ENTRY: dynamic
// ARGS: 2, _
// CHECK-LABEL: func.func @dynamic(
// CHECK-NOT: memref.alloca(
// CHECK: memref.alloc(
func.func @dynamic(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i32
  %t = memref.alloc(%n) : memref<?xi32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[%c0] : memref<?xi32>
  %y = memref.load %t[%c0] : memref<?xi32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  return
}
