// ARGS: 1.5, 4.0, 3 -> 1.5, 4.0
// AT-MOST: peak=256
func.func @main(%p: f32, %q: f32, %k: index) -> (f32, f32) {
  %a = tensor.splat %p : tensor<64xf32>
  %token, %value = async.execute -> !async.value<f32> {
    %e = tensor.extract %a[%k] : tensor<64xf32>
    async.yield %e : f32
  }
  %r = async.await %value : !async.value<f32>
  %b = tensor.splat %q : tensor<64xf32>
  %s = tensor.extract %b[%k] : tensor<64xf32>
  return %r, %s : f32, f32
}
