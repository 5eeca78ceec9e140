// ARGS: 2.0, 3, true
// ARGS: 2.0, 3, false
func.func @main(%x: f32, %n: index, %c: i1) -> memref<4xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %first = memref.alloc() : memref<4xf32>
  linalg.fill ins(%x : f32) outs(%first : memref<4xf32>)
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %first, %p = %first) -> (memref<4xf32>, memref<4xf32>) {
    %bytes = memref.alloc() : memref<64xi8>
    %v = memref.view %bytes[%c16][] : memref<64xi8> to memref<4xf32>
    %w = memref.view %bytes[%c0][] : memref<64xi8> to memref<4xf32>
    linalg.add ins(%a, %p : memref<4xf32>, memref<4xf32>) outs(%v : memref<4xf32>)
    linalg.mul ins(%a, %p : memref<4xf32>, memref<4xf32>) outs(%w : memref<4xf32>)
    %s = arith.select %c, %v, %a : memref<4xf32>
    scf.yield %s, %w : memref<4xf32>, memref<4xf32>
  }
  return %r#0 : memref<4xf32>
}
