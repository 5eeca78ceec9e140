// PASSES: one-shot-bufferize
"gpu.module"() <{sym_name = "kernels"}> ({
  func.func @f(%x: f32, %i: index) -> f32 {
    %t = tensor.splat %x : tensor<4xf32>
    %e = tensor.extract %t[%i] : tensor<4xf32>
    return %e : f32
  }
}) : () -> ()
