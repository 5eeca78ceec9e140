// ARGS: _, true, 9.0
func.func @main(%t: tensor<4xf32>, %c: i1, %x: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %s = scf.if %c -> tensor<4xf32> {
    %b = tensor.extract_slice %t[0] [4] [0] : tensor<4xf32> to tensor<4xf32>
    scf.yield %b : tensor<4xf32>
  } else {
    scf.yield %t : tensor<4xf32>
  }
  %u = tensor.insert %x into %s[%c0] : tensor<4xf32>
  %r = tensor.extract %u[%c1] : tensor<4xf32>
  return %r : f32
}
