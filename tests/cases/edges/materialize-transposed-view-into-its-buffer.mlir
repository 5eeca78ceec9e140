// ARGS: 0.0 -> 3.0
func.func @main(%x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %k = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %m = memref.alloc() : memref<2x2xf32>
  bufferization.materialize_in_destination %k in writable %m : (tensor<2x2xf32>, memref<2x2xf32>) -> ()
  %v = memref.transpose %m (i, j) -> (j, i) : memref<2x2xf32> to memref<2x2xf32, strided<[1, 2]>>
  %u = bufferization.to_tensor %v : memref<2x2xf32, strided<[1, 2]>> to tensor<2x2xf32>
  bufferization.materialize_in_destination %u in writable %m : (tensor<2x2xf32>, memref<2x2xf32>) -> ()
  %a = memref.load %m[%c0, %c1] : memref<2x2xf32>
  %b = memref.load %m[%c1, %c0] : memref<2x2xf32>
  %d = arith.subf %a, %b : f32
  %r = arith.mulf %d, %a : f32
  return %r : f32
}
