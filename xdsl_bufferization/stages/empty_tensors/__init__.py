"""Computes a tensor in the slice that it is then inserted into, so that it needs no buffer.

Before `eliminate-empty-tensors`:

    func.func @f(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
      %e = tensor.empty() : tensor<4xf32>
      %f = linalg.fill ins(%x : f32) outs(%e : tensor<4xf32>) -> tensor<4xf32>
      %r = tensor.insert_slice %f into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
      func.return %r : tensor<8xf32>
    }

After:

    func.func @f(%t: tensor<8xf32>, %x: f32) -> tensor<8xf32> {
      %0 = tensor.extract_slice %t[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
      %f = linalg.fill ins(%x : f32) outs(%0 : tensor<4xf32>) -> tensor<4xf32>
      %r = tensor.insert_slice %f into %t[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
      func.return %r : tensor<8xf32>
    }
"""
