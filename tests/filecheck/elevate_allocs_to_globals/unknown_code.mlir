// RUN: xdsl-opt %s --allow-unregistered-dialect -p 'elevate-allocs-to-globals{explain}' 2>&1 >/dev/null | filecheck %s

func.func private @outside()
func.func private @show(memref<i32>)
func.func private @reaches_outside() {
  func.call @outside() : () -> ()
  return
}

// CHECK-NOT: %before
// CHECK: remark: %across = 'memref.alloc' in @main stays on the heap: it is live across unknown code that may call back, at 'func.call' in @main
// CHECK-NEXT: remark: %shown = {{.*}} it is passed to unknown code, 'func.call' in @main
// CHECK-NEXT: remark: %across_op = {{.*}} may call back, at 'foreign.op' in @main
// CHECK-NEXT: remark: %inside = {{.*}} it is made under a parallel or unknown loop
// CHECK-NEXT: remark: %sized = {{.*}} its shape is dynamic
// CHECK-NEXT: remark: %observed = {{.*}} its address is taken by 'memref.extract_aligned_pointer_as_index' in @main
// CHECK-NOT: remark
func.func @main(%x: i32, %n: index) -> index {
  %before = memref.alloc() : memref<i32>
  memref.store %x, %before[] : memref<i32>
  memref.dealloc %before : memref<i32>

  %across = memref.alloc() : memref<i32>
  func.call @reaches_outside() : () -> ()
  memref.store %x, %across[] : memref<i32>

  %shown = memref.alloc() : memref<i32>
  func.call @show(%shown) : (memref<i32>) -> ()

  %across_op = memref.alloc() : memref<i32>
  "foreign.op"() ({
    %inside = memref.alloc() : memref<i32>
    "foreign.end"() : () -> ()
  }) : () -> ()
  memref.store %x, %across_op[] : memref<i32>

  %sized = memref.alloc(%n) : memref<?xi32>
  %observed = memref.alloc() : memref<i32>
  %address = memref.extract_aligned_pointer_as_index %observed : memref<i32> -> index
  return %address : index
}
