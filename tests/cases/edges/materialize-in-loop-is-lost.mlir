// ARGS: 5.0, 1 -> 5.0
func.func @step(%x: f32, %m: memref<8xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %d = bufferization.to_tensor %m restrict writable : memref<8xf32> to tensor<8xf32>
  scf.for %i = %c0 to %n step %c1 {
    %s = tensor.splat %x : tensor<8xf32>
    %r = bufferization.materialize_in_destination %s in %d : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  }
  return
}
func.func @main(%x: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %m = memref.alloc() : memref<8xf32>
  linalg.fill ins(%zero : f32) outs(%m : memref<8xf32>)
  call @step(%x, %m, %n) : (f32, memref<8xf32>, index) -> ()
  %r = memref.load %m[%c0] : memref<8xf32>
  return %r : f32
}
