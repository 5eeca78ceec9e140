func.func @f() -> tensor<2xi128> {
  %c = arith.constant dense<[1, -2]> : tensor<2xi128>
  return %c : tensor<2xi128>
}
