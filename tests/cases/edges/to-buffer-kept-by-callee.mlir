// ARGS: _, 77.0
func.func private @f(%t: tensor<4xf32>, %h: memref<memref<4xf32>>) {
  %m = bufferization.to_buffer %t read_only : tensor<4xf32> to memref<4xf32>
  memref.store %m, %h[] : memref<memref<4xf32>>
  return
}
func.func @main(%t: tensor<4xf32>, %z: f32) -> (f32, tensor<4xf32>) {
  %c3 = arith.constant 3 : index
  %h = memref.alloca() : memref<memref<4xf32>>
  call @f(%t, %h) : (tensor<4xf32>, memref<memref<4xf32>>) -> ()
  %u = tensor.insert %z into %t[%c3] : tensor<4xf32>
  %m = memref.load %h[] : memref<memref<4xf32>>
  %r = memref.load %m[%c3] : memref<4xf32>
  return %r, %u : f32, tensor<4xf32>
}
