// The first and the last dimension of the slice have one size and one stride. The last is dropped.
// ARGS: 7, 1 -> 7
func.func @main(%x: i32, %i: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %empty = tensor.empty() : tensor<2x2x1xi32>
  %zero = arith.constant 0 : i32
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<2x2x1xi32>) -> tensor<2x2x1xi32>
  %t = tensor.insert %x into %zeros[%c1, %c1, %c0] : tensor<2x2x1xi32>
  %s = tensor.extract_slice %t[%i, 0, 0] [1, 2, 1] [1, 1, 2] : tensor<2x2x1xi32> to tensor<1x2xi32>
  %r = tensor.extract %s[%c0, %i] : tensor<1x2xi32>
  return %r : i32
}
