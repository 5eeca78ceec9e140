// With a step of 0, all elements of %same have one address. Only the last may change.
// ARGS: 12, 0 -> 12, 24
func.func @main(%x: i32, %step: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %t = tensor.from_elements %x, %x, %x : tensor<3xi32>
  %same = tensor.extract_slice %t[0] [3] [%step] : tensor<3xi32> to tensor<3xi32>
  %last = tensor.extract_slice %same[2] [1] [1] : tensor<3xi32> to tensor<1xi32>
  %twice = linalg.add ins(%last, %last : tensor<1xi32>, tensor<1xi32>) outs(%last : tensor<1xi32>) -> tensor<1xi32>
  %new = tensor.insert_slice %twice into %same[2] [1] [1] : tensor<1xi32> into tensor<3xi32>
  %a = tensor.extract %new[%c0] : tensor<3xi32>
  %b = tensor.extract %new[%c2] : tensor<3xi32>
  return %a, %b : i32, i32
}
