// The halves of a cache are updated where they lie. Only the two new rows are copied.
// PASSES: bufferize{donate}
// ARGS: _, _, 3
// AT-MOST: allocs=0 copied=64
func.func @main(%cache: tensor<2x16x8xf32> {tf.aliasing_output = 0 : i32}, %k: tensor<1x8xf32>, %at: index) -> tensor<2x16x8xf32> {
  %a = tensor.extract_slice %cache[0, 0, 0] [1, 16, 8] [1, 1, 1] : tensor<2x16x8xf32> to tensor<16x8xf32>
  %b = tensor.extract_slice %cache[1, 0, 0] [1, 16, 8] [1, 1, 1] : tensor<2x16x8xf32> to tensor<16x8xf32>
  %a2 = tensor.insert_slice %k into %a[%at, 0] [1, 8] [1, 1] : tensor<1x8xf32> into tensor<16x8xf32>
  %b2 = tensor.insert_slice %k into %b[%at, 0] [1, 8] [1, 1] : tensor<1x8xf32> into tensor<16x8xf32>
  %e = tensor.empty() : tensor<2x16x8xf32>
  %r0 = tensor.insert_slice %a2 into %e[0, 0, 0] [1, 16, 8] [1, 1, 1] : tensor<16x8xf32> into tensor<2x16x8xf32>
  %r = tensor.insert_slice %b2 into %r0[1, 0, 0] [1, 16, 8] [1, 1, 1] : tensor<16x8xf32> into tensor<2x16x8xf32>
  return %r : tensor<2x16x8xf32>
}
