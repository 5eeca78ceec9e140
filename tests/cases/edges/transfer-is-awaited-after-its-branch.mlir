// The transfer reads %source until the wait, which is not in the block that starts it.
// ARGS: 7, true -> 7
func.func @main(%x: i32, %c: i1) -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %source = memref.alloc() : memref<2xi32>
  %target = memref.alloc() : memref<2xi32>
  %tag = memref.alloca() : memref<1xi32>
  linalg.fill ins(%x : i32) outs(%source : memref<2xi32>)
  scf.if %c {
    memref.dma_start %source[%c0], %target[%c0], %c2, %tag[%c0] : memref<2xi32>, memref<2xi32>, memref<1xi32>
  }
  cf.br ^later
^later:
  memref.dma_wait %tag[%c0], %c2 : memref<1xi32>
  %y = memref.load %target[%c0] : memref<2xi32>
  return %y : i32
}
