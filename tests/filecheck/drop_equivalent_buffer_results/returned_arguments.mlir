// RUN: xdsl-opt %s --split-input-file -p drop-equivalent-buffer-results --print-debuginfo | filecheck %s

// The caller casts its own operand. The other results keep their attributes.
// CHECK-LABEL: @cast(
// CHECK-SAME: -> (i32 {test.kept})
// CHECK-NEXT: return %x : i32
// CHECK-LABEL: @caller(
// CHECK-NEXT: [[CAST:%.*]] = memref.cast %m {{.*}} loc("model.py":7:1)
// CHECK-NEXT: %i = func.call @cast(%m, %x) {{.*}} -> i32 loc("model.py":7:1)
// CHECK-NEXT: return [[CAST]], %i
func.func private @cast(%m: memref<4xi32>, %x: i32) -> (memref<?xi32> {test.gone}, i32 {test.kept}) {
  %d = memref.cast %m : memref<4xi32> to memref<?xi32>
  return %d, %x : memref<?xi32>, i32
}
func.func @caller(%m: memref<4xi32>, %x: i32) -> (memref<?xi32>, i32) {
  %d, %i = func.call @cast(%m, %x) : (memref<4xi32>, i32) -> (memref<?xi32>, i32) loc("model.py":7:1)
  return %d, %i : memref<?xi32>, i32
}

// -----

// The argument is followed through loops and recursion, in a nested module too.
// CHECK-LABEL: @deep(
// CHECK-NOT: -> memref
// CHECK-SAME: {
// CHECK: call @deep(%carried, %n) : (memref<i32>, index) -> ()
builtin.module {
  func.func private @deep(%m: memref<i32>, %n: index) -> memref<i32> {
    %r = scf.for %i = %n to %n step %n iter_args(%carried = %m) -> (memref<i32>) {
      %next = func.call @deep(%carried, %n) : (memref<i32>, index) -> memref<i32>
      scf.yield %next : memref<i32>
    }
    return %r : memref<i32>
  }
}

// -----

// Another argument at each return, a part of an argument, a public function and a named one stay.
// CHECK: @either({{.*}}) -> memref<i32>
// CHECK: @front({{.*}}) -> memref<2xi32>
// CHECK: @public({{.*}}) -> memref<i32>
// CHECK: @named({{.*}}) -> memref<i32>
func.func private @either(%a: memref<i32>, %b: memref<i32>, %c: i1) -> memref<i32> {
  cf.cond_br %c, ^a, ^b
^a:
  return %a : memref<i32>
^b:
  return %b : memref<i32>
}
func.func private @front(%m: memref<4xi32>) -> memref<2xi32> {
  %v = memref.reinterpret_cast %m to offset: [0], sizes: [2], strides: [1] : memref<4xi32> to memref<2xi32>
  return %v : memref<2xi32>
}
func.func @public(%m: memref<i32>) -> memref<i32> {
  %f = func.constant @named : (memref<i32>) -> memref<i32>
  return %m : memref<i32>
}
func.func private @named(%m: memref<i32>) -> memref<i32> {
  return %m : memref<i32>
}
