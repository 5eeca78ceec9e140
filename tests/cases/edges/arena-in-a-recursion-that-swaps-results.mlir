// %temporary lies in the arena and meets a result of the recursive call, but is never returned.
// PASSES: bufferize{arena}
// ARGS: 0, 3 -> 20, 3
// ARGS: 1, 3 -> 23, 20
func.func private @step(%depth: index, %x: i32) -> (tensor<2xi32>, tensor<2xi32>, i32) {
  %c0 = arith.constant 0 : index
  %deeper = arith.cmpi ne, %depth, %c0 : index
  %a, %b = scf.if %deeper -> (tensor<2xi32>, tensor<2xi32>) {
    %first, %second, %unused = func.call @step(%c0, %x) : (index, i32) -> (tensor<2xi32>, tensor<2xi32>, i32)
    scf.yield %second, %first : tensor<2xi32>, tensor<2xi32>
  } else {
    %constant = arith.constant dense<[20, 21]> : tensor<2xi32>
    %temporary = tensor.from_elements %x, %x : tensor<2xi32>
    scf.yield %constant, %temporary : tensor<2xi32>, tensor<2xi32>
  }
  %other = arith.constant dense<23> : tensor<2xi32>
  %y = tensor.extract %b[%c0] : tensor<2xi32>
  return %a, %other, %y : tensor<2xi32>, tensor<2xi32>, i32
}
func.func @main(%depth: index, %x: i32) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %a, %b, %y = call @step(%depth, %x) : (index, i32) -> (tensor<2xi32>, tensor<2xi32>, i32)
  %first = tensor.extract %a[%c0] : tensor<2xi32>
  return %first, %y : i32, i32
}
