// The summaries of @f take more rounds than they are given, and are widened.
// ARGS: 5, 0 -> 5, 1
// ARGS: 5, 11 -> 5, 2
func.func private @f(%a0: tensor<2xi32>, %a1: tensor<2xi32>, %a2: tensor<2xi32>, %a3: tensor<2xi32>, %a4: tensor<2xi32>, %a5: tensor<2xi32>, %a6: tensor<2xi32>, %a7: tensor<2xi32>, %a8: tensor<2xi32>, %a9: tensor<2xi32>, %a10: tensor<2xi32>, %a11: tensor<2xi32>, %x: i32, %k: index) -> tensor<2xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %stop = arith.cmpi eq, %k, %c0 : index
  %u = tensor.insert %x into %a0[%c0] : tensor<2xi32>
  %r = scf.if %stop -> tensor<2xi32> {
    scf.yield %u : tensor<2xi32>
  } else {
    %j = arith.subi %k, %c1 : index
    %q = func.call @f(%a1, %a2, %a3, %a4, %a5, %a6, %a7, %a8, %a9, %a10, %a11, %u, %x, %j) : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, i32, index) -> tensor<2xi32>
    scf.yield %q : tensor<2xi32>
  }
  return %r : tensor<2xi32>
}
func.func @main(%x: i32, %k: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %ones = arith.constant dense<1> : tensor<2xi32>
  %twos = arith.constant dense<2> : tensor<2xi32>
  %r = call @f(%ones, %ones, %ones, %ones, %ones, %ones, %ones, %ones, %ones, %ones, %ones, %twos, %x, %k) : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, tensor<2xi32>, i32, index) -> tensor<2xi32>
  %first = tensor.extract %r[%c0] : tensor<2xi32>
  %second = tensor.extract %r[%c1] : tensor<2xi32>
  return %first, %second : i32, i32
}
