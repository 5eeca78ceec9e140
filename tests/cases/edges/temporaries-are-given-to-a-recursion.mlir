// Deallocation must tell the results of the inner call from the temporaries that it gets.
// PASSES: bufferize{arena}
func.func private @f(%a: tensor<4xi32>, %b: tensor<3xi32>) -> (tensor<4xi32>, tensor<3xi32>) {
  %sum = arith.addi %a, %a : tensor<4xi32>
  %product = arith.muli %b, %b : tensor<3xi32>
  %first, %second = func.call @f(%sum, %product) : (tensor<4xi32>, tensor<3xi32>) -> (tensor<4xi32>, tensor<3xi32>)
  %all = tensor.extract_slice %b[0] [3] [1] : tensor<3xi32> to tensor<3xi32>
  return %first, %all : tensor<4xi32>, tensor<3xi32>
}
