// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p 'buffer-loop-hoisting' | filecheck %s

// The buffer goes before the branch into the loop.
// ENTRY: cycle
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @cycle(
// CHECK: memref.alloc(
// CHECK-NEXT: cf.br
// CHECK-NOT: memref.alloc
func.func @cycle(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  cf.br ^a(%c0 : index)
^a(%a_i: index):
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  %a_next = arith.addi %a_i, %c1 : index
  %a_more = arith.cmpi slt, %a_next, %n : index
  cf.cond_br %a_more, ^a(%a_next : index), ^end
^end:
  return
}

// -----

// One loop leads straight into the next, so a new block takes the buffer.
// ENTRY: after_other_cycle
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @after_other_cycle(
// CHECK-NOT: memref.alloc
// CHECK: cf.cond_br
// CHECK-NEXT: ^
// CHECK-NEXT: memref.alloc(
// CHECK-NEXT: cf.br ^b(
func.func @after_other_cycle(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  cf.br ^a(%c0 : index)
^a(%a_i: index):
  %a_next = arith.addi %a_i, %c1 : index
  %a_more = arith.cmpi slt, %a_next, %n : index
  cf.cond_br %a_more, ^a(%a_next : index), ^b(%c0 : index)
^b(%b_i: index):
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  %b_next = arith.addi %b_i, %c1 : index
  %b_more = arith.cmpi slt, %b_next, %n : index
  cf.cond_br %b_more, ^b(%b_next : index), ^end
^end:
  return
}

// -----

// The buffer is an argument of the next iteration.
// ENTRY: carried
// ARGS: 3, _
// ARGS: 0, _
// CHECK-LABEL: func.func @carried(
// CHECK-NOT: memref.alloc(
// CHECK: ^a(
// CHECK: memref.alloc(
func.func @carried(%n: index, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  cf.br ^a(%c0, %out : index, memref<i32>)
^a(%a_i: index, %old: memref<i32>):
  %t = memref.alloc() : memref<i32>
  memref.store %zero, %t[] : memref<i32>
  %was = memref.load %old[] : memref<i32>
  %sum = arith.addi %was, %one : i32
  memref.store %sum, %t[] : memref<i32>
  memref.store %sum, %out[] : memref<i32>
  %a_next = arith.addi %a_i, %c1 : index
  %a_more = arith.cmpi slt, %a_next, %n : index
  cf.cond_br %a_more, ^a(%a_next, %t : index, memref<i32>), ^end
^end:
  return
}

// -----

// A cycle with two ways in has no place before it.
// ENTRY: two_entries
// ARGS: 3, true, _
// ARGS: 3, false, _
// ARGS: 0, false, _
// CHECK-LABEL: func.func @two_entries(
// CHECK-NOT: memref.alloc(
// CHECK: ^a(
// CHECK: memref.alloc(
func.func @two_entries(%n: index, %c: i1, %out: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i32
  cf.cond_br %c, ^a(%c0 : index), ^b(%c0 : index)
^a(%i: index):
  %t = memref.alloc() : memref<i32>
  %x = memref.load %out[] : memref<i32>
  memref.store %x, %t[] : memref<i32>
  %y = memref.load %t[] : memref<i32>
  %z = arith.addi %y, %one : i32
  memref.store %z, %out[] : memref<i32>
  cf.br ^b(%i : index)
^b(%j: index):
  %next = arith.addi %j, %c1 : index
  %more = arith.cmpi slt, %next, %n : index
  cf.cond_br %more, ^a(%next : index), ^end
^end:
  return
}
