// ARGS: 2 -> 3.0
memref.global "private" constant @matrix : memref<2x3xf32> = dense<[[1.0, 2.0, 9.0], [3.0, 4.0, 9.0]]>
func.func @main(%i: index) -> f32 {
  %m = memref.get_global @matrix : memref<2x3xf32>
  %left = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<2x3xf32> to memref<2x2xf32, strided<[3, 1]>>
  %any = memref.cast %left : memref<2x2xf32, strided<[3, 1]>> to memref<*xf32>
  %t = bufferization.to_tensor %any restrict : memref<*xf32> to tensor<*xf32>
  %shape = arith.constant dense<4> : tensor<1xindex>
  %flat = tensor.reshape %t(%shape) : (tensor<*xf32>, tensor<1xindex>) -> tensor<4xf32>
  %r = tensor.extract %flat[%i] : tensor<4xf32>
  return %r : f32
}
