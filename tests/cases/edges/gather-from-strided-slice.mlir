// ARGS: 1 -> 2.0
func.func @main(%i: index) -> f32 {
  %c0 = arith.constant 0 : index
  %t = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]> : tensor<8xf32>
  %s = tensor.extract_slice %t[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  %at = vector.broadcast %i : index to vector<2xindex>
  %all = arith.constant dense<true> : vector<2xi1>
  %else = arith.constant dense<9.0> : vector<2xf32>
  %g = vector.gather %s[%c0] [%at], %all, %else : tensor<4xf32>, vector<2xindex>, vector<2xi1>, vector<2xf32> into vector<2xf32>
  %r = vector.extract %g[0] : f32 from vector<2xf32>
  return %r : f32
}
