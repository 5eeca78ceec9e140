// ARGS: 0 -> 1.0
// ARGS: 1 -> 2.0
func.func @main(%step: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nine = arith.constant 9.0 : f32
  %one = arith.constant 1.0 : f32
  %two = arith.constant 2.0 : f32
  %t = tensor.from_elements %one, %two, %two, %two : tensor<4xf32>
  %s = tensor.extract_slice %t[0] [3] [%step] : tensor<4xf32> to tensor<3xf32>
  %u = tensor.insert %nine into %s[%c0] : tensor<3xf32>
  %r = tensor.extract %u[%c1] : tensor<3xf32>
  return %r : f32
}
