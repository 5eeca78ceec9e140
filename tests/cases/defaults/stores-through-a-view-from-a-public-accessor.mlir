// ARGS: 7 -> 7
func.func @head(%m: memref<8xi32>) -> memref<4xi32> {
  %v = memref.reinterpret_cast %m to offset: [0], sizes: [4], strides: [1] : memref<8xi32> to memref<4xi32>
  return %v : memref<4xi32>
}
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %a = memref.alloc() : memref<8xi32>
  linalg.fill ins(%zero : i32) outs(%a : memref<8xi32>)
  %h = call @head(%a) : (memref<8xi32>) -> memref<4xi32>
  memref.store %x, %h[%c0] : memref<4xi32>
  %r = memref.load %a[%c0] : memref<8xi32>
  memref.dealloc %a : memref<8xi32>
  return %r : i32
}
