func.func @f(%t: tensor<4xui8>) -> tensor<4xi8> {
  %r = tensor.bitcast %t : tensor<4xui8> to tensor<4xi8>
  return %r : tensor<4xi8>
}
