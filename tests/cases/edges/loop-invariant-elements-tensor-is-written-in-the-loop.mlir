// ARGS: 2, 5 -> 20
func.func @main(%a: i64, %b: i64) -> i64 {
  %c0 = index.constant 0
  %c1 = index.constant 1
  %c2 = index.constant 2
  %c4 = index.constant 4
  %zero = arith.constant 0 : i64
  %t = tensor.from_elements %b, %b : tensor<2xi64>
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> i64 {
    %p = index.remu %i, %c2
    %q = index.sub %c1, %p
    %u = tensor.insert %a into %t[%p] : tensor<2xi64>
    %e = tensor.extract %u[%q] : tensor<2xi64>
    %n = arith.addi %sum, %e : i64
    scf.yield %n : i64
  }
  return %r : i64
}
