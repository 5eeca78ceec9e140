// The caller reads the new value in the global itself.
// ARGS: _, 3
// AT-MOST: allocs=0 copied=0
ml_program.global private mutable @s(dense<1.0> : tensor<64xf32>) : tensor<64xf32>
func.func private @append(%x: f32, %i: index) -> tensor<64xf32> {
  %o = ml_program.global_load @s : tensor<64xf32>
  %n = tensor.insert %x into %o[%i] : tensor<64xf32>
  ml_program.global_store @s = %n : tensor<64xf32>
  return %n : tensor<64xf32>
}
func.func @main(%x: f32, %i: index) -> f32 {
  %o = call @append(%x, %i) : (f32, index) -> tensor<64xf32>
  %y = tensor.extract %o[%i] : tensor<64xf32>
  return %y : f32
}
