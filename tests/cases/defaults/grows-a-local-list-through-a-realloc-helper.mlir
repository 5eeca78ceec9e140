// ARGS: 5 -> 5
func.func private @grow(%old: memref<?xi32>, %n: index) -> memref<?xi32> {
  %new = memref.realloc %old(%n) : memref<?xi32> to memref<?xi32>
  return %new : memref<?xi32>
}
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %list = memref.alloca() : memref<memref<?xi32>>
  %first = memref.alloc(%c2) : memref<?xi32>
  memref.store %x, %first[%c0] : memref<?xi32>
  memref.store %first, %list[] : memref<memref<?xi32>>
  %old = memref.load %list[] : memref<memref<?xi32>>
  %new = call @grow(%old, %c8) : (memref<?xi32>, index) -> memref<?xi32>
  memref.store %new, %list[] : memref<memref<?xi32>>
  %data = memref.load %list[] : memref<memref<?xi32>>
  %r = memref.load %data[%c0] : memref<?xi32>
  memref.dealloc %data : memref<?xi32>
  return %r : i32
}
