// RUN: xdsl-opt %s --split-input-file --allow-unregistered-dialect -p plan-buffers | filecheck %s

// Each function has two candidates, so a wrong choice would show as a view.
// CHECK-NOT: memref.view
// CHECK:     @last

func.func @stored(%table: memref<memref<4xf32>>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  memref.store %a, %table[] : memref<memref<4xf32>>
  return
}

// -----

func.func @address_observed() -> index {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  %address = memref.extract_aligned_pointer_as_index %a : memref<4xf32> -> index
  return %address : index
}

// -----

func.func private @release(%buffer: memref<4xf32>) {
  memref.dealloc %buffer : memref<4xf32>
  return
}
func.func @freed_by_a_callee() {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  func.call @release(%a) : (memref<4xf32>) -> ()
  return
}

// -----

func.func @free_shared_with_an_argument(%owned: memref<4xf32>, %which: i1) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  %either = arith.select %which, %a, %owned : memref<4xf32>
  memref.dealloc %either : memref<4xf32>
  return
}

// -----

func.func @kept_for_the_next_iteration(%first: memref<4xf32>, %from: index, %to: index, %by: index) {
  %b = memref.alloc() : memref<4xf32>
  %last = scf.for %i = %from to %to step %by iter_args(%old = %first) -> (memref<4xf32>) {
    %new = memref.alloc() : memref<4xf32>
    memref.copy %old, %new : memref<4xf32> to memref<4xf32>
    scf.yield %new : memref<4xf32>
  }
  memref.copy %last, %b : memref<4xf32> to memref<4xf32>
  return
}

// -----

func.func @last() {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %a, %b : memref<4xf32> to memref<4xf32>
  "some.unknown_op"(%a) : (memref<4xf32>) -> ()
  return
}
// CHECK-NOT: memref.view
