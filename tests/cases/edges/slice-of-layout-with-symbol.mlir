func.func @f(%m: memref<8xf32, affine_map<(d0)[s0] -> (d0 + s0)>>, %i: index) -> f32 {
  %t = bufferization.to_tensor %m restrict : memref<8xf32, affine_map<(d0)[s0] -> (d0 + s0)>> to tensor<8xf32>
  %s = tensor.extract_slice %t[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %e = tensor.extract %s[%i] : tensor<4xf32>
  return %e : f32
}
