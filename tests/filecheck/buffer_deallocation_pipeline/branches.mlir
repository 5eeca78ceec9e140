// RUN: xdsl-opt %s --split-input-file -p buffer-deallocation-pipeline | filecheck %s

// A flag goes along each case of a switch, and along a branch that never runs.
func.func @switch(%n: i32, %given: memref<f32>) -> f32 {
  cf.switch %n : i32, [default: ^join(%given : memref<f32>), 1: ^make, 2: ^join(%given : memref<f32>)]
^make:
  %a = memref.alloc() : memref<f32>
  cf.br ^join(%a : memref<f32>)
^never:
  cf.br ^join(%given : memref<f32>)
^join(%m: memref<f32>):
  %v = memref.load %m[] : memref<f32>
  return %v : f32
}
// CHECK-LABEL: @switch
// CHECK-DAG:   %[[NO:.*]] = arith.constant false
// CHECK-DAG:   %[[YES:.*]] = arith.constant true
// CHECK:       default: ^join(%given, %[[NO]] :
// CHECK:       2: ^join(%given, %[[NO]] :
// CHECK:       cf.br ^join(%a, %[[YES]] :
// CHECK:       cf.br ^join(%given, %[[NO]] :
// CHECK:       ^join(%m: memref<f32>, %[[OWNED:.*]]: i1):
// CHECK-NEXT:  memref.load
// CHECK-NEXT:  scf.if %[[OWNED]]
// CHECK-NEXT:    memref.dealloc %m

// -----

// The buffer dies on an edge that has no block of its own.
func.func @edge(%c: i1, %out: memref<f32>) {
  %a = memref.alloc() : memref<f32>
  cf.cond_br %c, ^use, ^end
^use:
  memref.copy %a, %out : memref<f32> to memref<f32>
  cf.br ^end
^end:
  return
}
// CHECK-LABEL: @edge
// CHECK:       cf.cond_br %c, ^use, ^[[NEW:.*]]
// CHECK-NEXT:  ^[[NEW]]:
// CHECK-NEXT:  memref.dealloc %a
// CHECK-NEXT:  cf.br ^end
// CHECK:       memref.copy
// CHECK-NEXT:  memref.dealloc %a
