// ARGS: 7 -> 7
func.func @twice() -> (memref<4xi32>, memref<4xi32>) {
  %zero = arith.constant 0 : i32
  %a = memref.alloc() : memref<4xi32>
  linalg.fill ins(%zero : i32) outs(%a : memref<4xi32>)
  return %a, %a : memref<4xi32>, memref<4xi32>
}
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %a, %b = call @twice() : () -> (memref<4xi32>, memref<4xi32>)
  memref.store %x, %b[%c0] : memref<4xi32>
  %r = memref.load %a[%c0] : memref<4xi32>
  return %r : i32
}
