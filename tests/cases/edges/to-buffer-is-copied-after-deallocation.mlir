// Deallocation takes the result to be %m. Bufferization then makes it a copy, which needs a free.
// PASSES: buffer-deallocation-pipeline,bufferize
// ARGS: 7
func.func @main(%x: i32) -> memref<3xi32> {
  %m = memref.alloc() : memref<3xi32>
  linalg.fill ins(%x : i32) outs(%m : memref<3xi32>)
  %t = bufferization.to_tensor %m restrict : memref<3xi32> to tensor<3xi32>
  %r = bufferization.to_buffer %t : tensor<3xi32> to memref<3xi32>
  return %r : memref<3xi32>
}
