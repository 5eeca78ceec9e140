// The second trip reads the first trip's value while it computes the global anew.
// ARGS: 5 -> 15
ml_program.global private mutable @state(dense<0> : tensor<2xi32>) : tensor<2xi32>
func.func @main(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %start = tensor.from_elements %x, %x : tensor<2xi32>
  %last = scf.for %i = %c0 to %c2 step %c1 iter_args(%previous = %start) -> tensor<2xi32> {
    %old = ml_program.global_load @state : tensor<2xi32>
    %filled = linalg.fill ins(%x : i32) outs(%old : tensor<2xi32>) -> tensor<2xi32>
    %new = linalg.add ins(%filled, %previous : tensor<2xi32>, tensor<2xi32>) outs(%filled : tensor<2xi32>) -> tensor<2xi32>
    ml_program.global_store @state = %new : tensor<2xi32>
    scf.yield %new : tensor<2xi32>
  }
  %y = tensor.extract %last[%c1] : tensor<2xi32>
  return %y : i32
}
