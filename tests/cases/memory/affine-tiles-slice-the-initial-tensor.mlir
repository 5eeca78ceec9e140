// Each row starts from the initial tensor, where no earlier iteration has written.
// AT-MOST: allocs=1 copied=0
func.func @main(%x: tensor<8x4xf32>, %w: tensor<4x4xf32>) -> tensor<8x4xf32> {
  %e = tensor.empty() : tensor<8x4xf32>
  %init = linalg.exp ins(%x : tensor<8x4xf32>) outs(%e : tensor<8x4xf32>) -> tensor<8x4xf32>
  %r = affine.for %i = 0 to 8 iter_args(%o = %init) -> tensor<8x4xf32> {
    %s = tensor.extract_slice %x[%i, 0] [1, 4] [1, 1] : tensor<8x4xf32> to tensor<4xf32>
    %d = tensor.extract_slice %init[%i, 0] [1, 4] [1, 1] : tensor<8x4xf32> to tensor<4xf32>
    %m = linalg.matvec ins(%w, %s : tensor<4x4xf32>, tensor<4xf32>) outs(%d : tensor<4xf32>) -> tensor<4xf32>
    %n = tensor.insert_slice %m into %o[%i, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<8x4xf32>
    affine.yield %n : tensor<8x4xf32>
  }
  return %r : tensor<8x4xf32>
}
