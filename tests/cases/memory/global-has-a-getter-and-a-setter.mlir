// The load, the update and the store are in three functions.
// ARGS: _, 3
// AT-MOST: allocs=0 copied=0
ml_program.global private mutable @s(dense<1.0> : tensor<64xf32>) : tensor<64xf32>
func.func private @get() -> tensor<64xf32> {
  %o = ml_program.global_load @s : tensor<64xf32>
  return %o : tensor<64xf32>
}
func.func private @set(%n: tensor<64xf32>) {
  ml_program.global_store @s = %n : tensor<64xf32>
  return
}
func.func @main(%x: f32, %i: index) {
  %o = call @get() : () -> tensor<64xf32>
  %n = tensor.insert %x into %o[%i] : tensor<64xf32>
  call @set(%n) : (tensor<64xf32>) -> ()
  return
}
