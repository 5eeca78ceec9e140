// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @for(
// CHECK-NEXT: scf.for %i = %n to %n step %n {
// CHECK-NEXT: "other.op"() : () -> ()
// CHECK-NEXT: } {note}
// CHECK-NEXT: %a = scf.for unsigned %j = %small to %small step %small iter_args(%sum = %x) -> (f32) : i32 {
// CHECK-NEXT: scf.yield %sum : f32
// CHECK-NEXT: }
func.func @for(%n: index, %small: i32, %x: f32) {
  scf.for %i = %n to %n step %n {
    "other.op"() : () -> ()
  } {note}
  %a = scf.for unsigned %j = %small to %small step %small iter_args(%sum = %x) -> f32 : i32 {
    scf.yield %sum : f32
  }
  return
}

// -----

// CHECK-LABEL: func.func @while(
// CHECK-NEXT: scf.while () : () -> () {
// CHECK-NEXT: scf.condition(%c)
// CHECK-NEXT: } do {
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: %a = scf.while (%before = %x) : (f32) -> i1 {
// CHECK-NEXT: scf.condition(%c) {inner} %c : i1
// CHECK-NEXT: } do {
// CHECK-NEXT: ^bb0(%after: i1):
// CHECK-NEXT: scf.yield %x : f32
// CHECK-NEXT: } attributes {note}
func.func @while(%c: i1, %x: f32) {
  scf.while : () -> () {
    scf.condition(%c)
  } do {
    scf.yield
  }
  %a = scf.while (%before = %x) : (f32) -> i1 {
    scf.condition(%c) {inner} %c : i1
  } do {
  ^bb0(%after: i1):
    scf.yield %x : f32
  } attributes {note}
  return
}

// -----

// CHECK-LABEL: func.func @parallel(
// CHECK-NEXT: scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
// CHECK-NEXT: scf.reduce
// CHECK-NEXT: } {note}
func.func @parallel(%n: index) {
  scf.parallel (%i, %j) = (%n, %n) to (%n, %n) step (%n, %n) {
  } {note}
  return
}

// -----

// CHECK-LABEL: func.func @reduce(
// CHECK-NEXT: %a, %b = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %n) -> (f32, index) {
// CHECK-NEXT: scf.reduce(%x, %i : f32, index) {
// CHECK-NEXT: ^bb0(%p: f32, %q: f32):
// CHECK-NEXT: scf.reduce.return %p : f32
// CHECK-NEXT: }, {
// CHECK-NEXT: ^bb0(%r: index, %s: index):
// CHECK-NEXT: scf.reduce.return %s : index
// CHECK-NEXT: }
// CHECK-NEXT: }
func.func @reduce(%n: index, %x: f32) {
  %a, %b = scf.parallel (%i) = (%n) to (%n) step (%n) init (%x, %n) -> (f32, index) {
    scf.reduce(%x, %i : f32, index) {
    ^bb0(%p: f32, %q: f32):
      scf.reduce.return %p : f32
    }, {
    ^bb0(%r: index, %s: index):
      scf.reduce.return %s : index
    }
  }
  return
}

// -----

// CHECK-LABEL: func.func @forall(
// CHECK-NEXT: scf.forall (%i, %j) in (%n, 4) {
// CHECK-NEXT: } {mapping = [#gpu.thread<y>, #gpu.thread<x>], note}
// CHECK-NEXT: scf.forall (%k) = (1) to (%n) step (2) {
// CHECK-NEXT: }
func.func @forall(%n: index) {
  scf.forall (%i, %j) in (%n, 4) {
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>], note}
  scf.forall (%k) = (1) to (%n) step (2) {
    scf.forall.in_parallel {
    }
  }
  return
}

// -----

// CHECK-LABEL: func.func @in_parallel(
// CHECK-NEXT: %a = scf.forall (%i) in (4) shared_outs(%out = %t) -> (tensor<4x2xf32>) {
// CHECK-NEXT: scf.forall.in_parallel {
// CHECK-NEXT: tensor.parallel_insert_slice %row into %out[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<4x2xf32>
// CHECK-NEXT: } {note}
// CHECK-NEXT: }
func.func @in_parallel(%t: tensor<4x2xf32>, %row: tensor<2xf32>) {
  %a = scf.forall (%i) in (4) shared_outs(%out = %t) -> tensor<4x2xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i, 0] [1, 2] [1, 1] : tensor<2xf32> into tensor<4x2xf32>
    } {note}
  }
  return
}
