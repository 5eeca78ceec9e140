// The result of the indirect call lies in %t, so @overwrite must be given another buffer.
// ARGS: 7, 1 -> 7, 10
func.func private @same(%t: tensor<2xi32>) -> tensor<2xi32> {
  return %t : tensor<2xi32>
}
func.func private @overwrite(%t: tensor<2xi32>) -> tensor<2xi32> {
  %ten = arith.constant 10 : i32
  %r = linalg.fill ins(%ten : i32) outs(%t : tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @main(%x: i32, %i: index) -> (i32, i32) {
  %t = tensor.from_elements %x, %x : tensor<2xi32>
  %f = func.constant @same : (tensor<2xi32>) -> tensor<2xi32>
  %old = func.call_indirect %f(%t) : (tensor<2xi32>) -> tensor<2xi32>
  %new = func.call @overwrite(%t) : (tensor<2xi32>) -> tensor<2xi32>
  %a = tensor.extract %old[%i] : tensor<2xi32>
  %b = tensor.extract %new[%i] : tensor<2xi32>
  return %a, %b : i32, i32
}
