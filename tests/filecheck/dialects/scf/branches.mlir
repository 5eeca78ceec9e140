// RUN: XDSL_ROUNDTRIP

// CHECK-LABEL: func.func @if(
// CHECK-NEXT: scf.if %c {
// CHECK-NEXT: }
// CHECK-NEXT: scf.if %c {
// CHECK-NEXT: "other.op"() : () -> ()
// CHECK-NEXT: } else {
// CHECK-NEXT: }{note}
// CHECK-NEXT: %a = scf.if %c -> (f32) {
// CHECK-NEXT: scf.yield %x : f32
// CHECK-NEXT: } else {
// CHECK-NEXT: scf.yield %x : f32
// CHECK-NEXT: }
func.func @if(%c: i1, %x: f32) {
  scf.if %c {
  }
  scf.if %c {
    "other.op"() : () -> ()
  } else {
    scf.yield
  } {note}
  %a = scf.if %c -> f32 {
    scf.yield %x : f32
  } else {
    scf.yield %x : f32
  }
  return
}

// -----

// CHECK-LABEL: func.func @index_switch(
// CHECK-NEXT: scf.index_switch %i {note}
// CHECK-NEXT: case -1 {
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: default {
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: %a, %b = scf.index_switch %i -> f32, index
// CHECK-NEXT: default {
// CHECK-NEXT: scf.yield %x, %i : f32, index
// CHECK-NEXT: }
func.func @index_switch(%i: index, %x: f32) {
  scf.index_switch %i {note}
  case -1 {
    scf.yield
  }
  default {
  }
  %a, %b = scf.index_switch %i -> f32, index
  default {
    scf.yield %x, %i : f32, index
  }
  return
}

// -----

// CHECK-LABEL: func.func @execute_region(
// CHECK-NEXT: scf.execute_region {
// CHECK-NEXT: cf.br ^next
// CHECK-NEXT: ^next:
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }{note}
// CHECK-NEXT: %a = scf.execute_region -> (f32) no_inline {
// CHECK-NEXT: scf.yield %x : f32
// CHECK-NEXT: }
func.func @execute_region(%x: f32) {
  scf.execute_region {
    cf.br ^next
  ^next:
    scf.yield
  } {note}
  %a = scf.execute_region -> f32 no_inline {
    scf.yield %x : f32
  }
  return
}
