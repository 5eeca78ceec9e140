// The caller loads the global, and the callee updates and stores it.
// ARGS: _, 3
// AT-MOST: allocs=0 copied=0
ml_program.global private mutable @s(dense<1.0> : tensor<64xf32>) : tensor<64xf32>
func.func private @put(%o: tensor<64xf32>, %x: f32, %i: index) {
  %n = tensor.insert %x into %o[%i] : tensor<64xf32>
  ml_program.global_store @s = %n : tensor<64xf32>
  return
}
func.func @main(%x: f32, %i: index) {
  %o = ml_program.global_load @s : tensor<64xf32>
  call @put(%o, %x, %i) : (tensor<64xf32>, f32, index) -> ()
  return
}
