// RUN: xdsl-opt %s --allow-unregistered-dialect --split-input-file -p ownership-based-buffer-deallocation | filecheck %s

// What an unknown op gives may be a view of its operand.
func.func @maybe_a_view(%c: i1) -> f32 {
  %a = memref.alloc() : memref<f32>
  %b = "their.op"(%a) : (memref<f32>) -> memref<f32>
  %v = memref.load %b[] : memref<f32>
  return %v : f32
}
// CHECK-LABEL: @maybe_a_view
// CHECK:       memref.load
// CHECK-NEXT:  bufferization.dealloc (%a
// CHECK-NEXT:  func.return

// -----

// A pointer keeps its buffer to the end of the region.
func.func @address() {
  %a = memref.alloc() : memref<f32>
  %p = memref.extract_aligned_pointer_as_index %a : memref<f32> -> index
  cf.br ^later
^later:
  "their.launch"(%p) : (index) -> ()
  return
}
// CHECK-LABEL: @address
// CHECK:       their.launch
// CHECK-NEXT:  bufferization.dealloc (%a

// -----

// An unknown region may run many times: it frees its own buffers, and no others.
func.func @region() {
  %outer = memref.alloc() : memref<f32>
  "their.loop"() ({
    %inner = memref.alloc() : memref<f32>
    memref.copy %outer, %inner : memref<f32> to memref<f32>
    "their.end"() : () -> ()
  }) : () -> ()
  return
}
// CHECK-LABEL: @region
// CHECK:         memref.copy
// CHECK-NEXT:    bufferization.dealloc (%inner
// CHECK-NEXT:    their.end
// CHECK-NEXT:  })
// CHECK-NEXT:  bufferization.dealloc (%outer

// -----

// A function of another dialect frees its buffers too. One right in the module lives on.
%shared = memref.alloc() : memref<f32>
"their.func"() <{sym_name = "kernel"}> ({
  %own = memref.alloc() : memref<f32>
  memref.copy %shared, %own : memref<f32> to memref<f32>
  "their.return"() : () -> ()
}) : () -> ()
// CHECK-LABEL: "their.func"
// CHECK-NEXT:    arith.constant true
// CHECK:         memref.copy
// CHECK-NEXT:    bufferization.dealloc (%own
// CHECK-NOT:   dealloc
