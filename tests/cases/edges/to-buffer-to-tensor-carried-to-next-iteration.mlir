// ARGS: 1.0, 9.0 -> 1.0
func.func @main(%x: f32, %y: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %t = tensor.splat %x : tensor<2xf32>
  %k = arith.constant dense<0.0> : tensor<2xf32>
  %r:3 = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %t, %old = %k, %s = %x) -> (tensor<2xf32>, tensor<2xf32>, f32) {
    %w = tensor.insert %y into %a[%i] : tensor<2xf32>
    %v = tensor.extract %old[%i] : tensor<2xf32>
    %m = bufferization.to_buffer %w read_only : tensor<2xf32> to memref<2xf32>
    %u = bufferization.to_tensor %m : memref<2xf32> to tensor<2xf32>
    scf.yield %w, %u, %v : tensor<2xf32>, tensor<2xf32>, f32
  }
  return %r#2 : f32
}
