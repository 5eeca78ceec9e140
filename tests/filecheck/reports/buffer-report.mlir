// RUN: xdsl-opt %s -t buffer-report | filecheck %s
// RUN: xdsl-opt %s -p plan-buffers | xdsl-opt -t buffer-report | filecheck %s --check-prefix=ARENA

// CHECK:      @main
// CHECK-NEXT:   buffers: 4
// CHECK-NEXT:     name bytes live  where    type
// CHECK-NEXT:     %a   40    1..5  heap     memref<10xf32>
// CHECK-NEXT:     %b   40    3..8  heap     memref<10xf32>
// CHECK-NEXT:     %c   40    6..10 heap     memref<10xf32>
// CHECK-NEXT:     %out 40    9..11 returned memref<10xf32>
// CHECK-NEXT:   copies: 3, 120 bytes
// CHECK-NEXT:     step bytes from to
// CHECK-NEXT:     4    40    %a   %b
// CHECK-NEXT:     7    40    %b   %c
// CHECK-NEXT:     10   40    %c   %out
// CHECK-NEXT:   peak: 80 bytes at step 3 (memref.alloc)

// ARENA:      %arena 128 {{.*}} heap
// ARENA-NEXT:   %a   40  {{.*}} offset 0
// ARENA-NEXT:   %b   40  {{.*}} offset 64
// ARENA-NEXT:   %c   40  {{.*}} offset 0
// ARENA:      arena %arena: 128 bytes, at most 128 live at once
// ARENA:      peak: 168 bytes
func.func @main(%x: f32) -> memref<10xf32> {
  %a = memref.alloc() {alignment = 64} : memref<10xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<10xf32>)
  %b = memref.alloc() {alignment = 64} : memref<10xf32>
  memref.copy %a, %b : memref<10xf32> to memref<10xf32>
  memref.dealloc %a : memref<10xf32>
  %c = memref.alloc() {alignment = 64} : memref<10xf32>
  memref.copy %b, %c : memref<10xf32> to memref<10xf32>
  memref.dealloc %b : memref<10xf32>
  %out = memref.alloc() : memref<10xf32>
  memref.copy %c, %out : memref<10xf32> to memref<10xf32>
  return %out : memref<10xf32>
}

// CHECK:      @dynamic
// CHECK:        %rows    16*%n {{.*}} heap
// CHECK-NEXT:   %scratch 8     {{.*}} stack
// CHECK:        16*dim(%in,0) %in %rows in a loop
// CHECK-NEXT:   peak: 8 + 16*%n bytes
func.func @dynamic(%in: memref<?x4xf32>, %n: index) {
  %rows = memref.alloc(%n) : memref<?x4xf32>
  %scratch = memref.alloca() : memref<f64>
  scf.for %i = %n to %n step %n {
    memref.copy %in, %rows : memref<?x4xf32> to memref<?x4xf32>
  }
  return
}

// A plan made elsewhere that wastes bytes shows in the two figures.
// CHECK: arena %bytes: 64 bytes, at most 16 live at once
func.func @wasteful(%x: f32) {
  %c0 = arith.constant 0 : index
  %c48 = arith.constant 48 : index
  %bytes = memref.alloc() : memref<64xi8>
  %a = memref.view %bytes[%c0][] : memref<64xi8> to memref<4xf32>
  %b = memref.view %bytes[%c48][] : memref<64xi8> to memref<4xf32>
  linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
  linalg.fill ins(%x : f32) outs(%b : memref<4xf32>)
  return
}

// CHECK:      @nothing
// CHECK-NEXT:   buffers: 0
// CHECK-NEXT:   copies: 0
// CHECK-NEXT:   peak: 0 bytes
// CHECK-NOT:  @declared
func.func @nothing() {
  return
}
func.func private @declared(memref<4xf32>)
