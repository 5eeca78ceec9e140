// RUN: xdsl-opt %s --split-input-file -p plan-buffers | filecheck %s
// RUN: xdsl-opt %s --split-input-file -p plan-buffers,plan-buffers | filecheck %s

// Buffers that are never live together share bytes, whatever their types. The result stays out.
// CHECK-LABEL: @chain
// CHECK:       %arena = memref.alloc() {alignment = 64 : i64} : memref<128xi8>
// CHECK-NEXT:  [[A:%\w+]] = arith.constant 0 : index
// CHECK-NEXT:  %a = memref.view %arena[[[A]]][] : memref<128xi8> to memref<16xf32>
// CHECK:       [[B:%\w+]] = arith.constant 64 : index
// CHECK-NEXT:  %b = memref.view %arena[[[B]]][]
// CHECK:       [[C:%\w+]] = arith.constant 0 : index
// CHECK-NEXT:  %c = memref.view %arena[[[C]]][] : memref<128xi8> to memref<2xi64>
// CHECK:       %result = memref.alloc()
// CHECK-NEXT:  memref.copy %b, %result
// CHECK-NEXT:  memref.dealloc %arena
// CHECK-NEXT:  func.return %result
func.func @chain(%in: memref<16xf32>, %ids: memref<2xi64>) -> memref<16xf32> {
  %a = memref.alloc() {alignment = 64} : memref<16xf32>
  %b = memref.alloc() {alignment = 64} : memref<16xf32>
  %c = memref.alloc() {alignment = 64} : memref<2xi64>
  memref.copy %in, %a : memref<16xf32> to memref<16xf32>
  memref.copy %a, %b : memref<16xf32> to memref<16xf32>
  memref.copy %ids, %c : memref<2xi64> to memref<2xi64>
  %result = memref.alloc() : memref<16xf32>
  memref.copy %b, %result : memref<16xf32> to memref<16xf32>
  return %result : memref<16xf32>
}

// -----

// Late frees do not keep buffers apart, and one free of the arena replaces them.
// CHECK-LABEL: @freed
// CHECK:       %arena = memref.alloc() {{.*}} memref<16xi8>
// CHECK-NOT:   memref.dealloc
// CHECK:       memref.copy %in, %b
// CHECK-NEXT:  memref.dealloc %arena
// CHECK-NEXT:  func.return
func.func @freed(%in: memref<4xf32>) {
  %a = memref.alloc() : memref<4xf32>
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  memref.copy %in, %b : memref<4xf32> to memref<4xf32>
  memref.dealloc %b : memref<4xf32>
  memref.dealloc %a : memref<4xf32>
  return
}

// -----

// Each memory space has its own arena, with the greatest alignment in it.
// CHECK-LABEL: @spaces
// CHECK:       memref.alloc() {alignment = 256 : i64} : memref<260xi8, 1{{.*}}>
// CHECK:       memref.alloc() {alignment = 64 : i64} : memref<8xi8>
// CHECK-NOT:   memref.alloc
func.func @spaces() {
  %a = memref.alloc() : memref<1xf32, 1>
  %b = memref.alloc() {alignment = 256} : memref<1xf32, 1>
  memref.copy %a, %b : memref<1xf32, 1> to memref<1xf32, 1>
  %c = memref.alloc() : memref<1xf32>
  %d = memref.alloc() : memref<1xf32>
  memref.copy %c, %d : memref<1xf32> to memref<1xf32>
  return
}

// -----

// An arena that several blocks use stands in the first, and is freed at each return.
// CHECK-LABEL: @branches
// CHECK-NEXT:  %arena = memref.alloc() {{.*}} memref<16xi8>
// CHECK-NEXT:  cf.cond_br
// CHECK:       memref.dealloc %arena
// CHECK-NEXT:  func.return
// CHECK:       memref.dealloc %arena
// CHECK-NEXT:  func.return
func.func @branches(%in: memref<4xf32>, %which: i1) {
  cf.cond_br %which, ^left, ^right
^left:
  %a = memref.alloc() : memref<4xf32>
  memref.copy %in, %a : memref<4xf32> to memref<4xf32>
  return
^right:
  %b = memref.alloc() : memref<4xf32>
  memref.copy %in, %b : memref<4xf32> to memref<4xf32>
  return
}
