// PASSES: bufferize{arena=true}
func.func @f(%x: f32, %i: index) -> f32 {
  %a = tensor.splat %x : tensor<1073741824x1073741824xf32>
  %b = tensor.splat %x : tensor<1073741824x1073741824xf32>
  %p = tensor.extract %a[%i, %i] : tensor<1073741824x1073741824xf32>
  %q = tensor.extract %b[%i, %i] : tensor<1073741824x1073741824xf32>
  %r = arith.addf %p, %q : f32
  return %r : f32
}
