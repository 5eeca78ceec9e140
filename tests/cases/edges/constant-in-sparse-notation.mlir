// ARGS: 2, 1 -> 6.5
// ARGS: 1, 1 -> 0.0
func.func @main(%i: index, %j: index) -> f32 {
  %w = arith.constant sparse<[[0, 3], [2, 1]], [1.5, 6.5]> : tensor<3x4xf32>
  %r = tensor.extract %w[%i, %j] : tensor<3x4xf32>
  return %r : f32
}
