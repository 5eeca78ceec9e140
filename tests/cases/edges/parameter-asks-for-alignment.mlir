// @first may assume the alignment that its parameter names, so %aligned is not built in %plain.
// ARGS: 7 -> 14
func.func private @first(%m: memref<4xi32> {llvm.align = 64 : i64}) -> i32 {
  %c0 = arith.constant 0 : index
  %v = memref.load %m[%c0] : memref<4xi32>
  return %v : i32
}
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %plain = memref.alloc() : memref<4xi32>
  %aligned = memref.alloc() {alignment = 64 : i64} : memref<4xi32>
  linalg.fill ins(%x : i32) outs(%aligned : memref<4xi32>)
  %a = func.call @first(%aligned) : (memref<4xi32>) -> i32
  memref.copy %aligned, %plain : memref<4xi32> to memref<4xi32>
  %b = memref.load %plain[%c0] : memref<4xi32>
  %sum = arith.addi %a, %b : i32
  return %sum : i32
}
