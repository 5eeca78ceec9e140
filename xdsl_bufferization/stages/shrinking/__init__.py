"""Rewrites tensor ops so that fewer bytes are live at the peak, with the same results bit for bit.

Here the product reads its weight as it lies, and only 8 of the 64 hidden rows exist at a time.

Before `shrink-temporaries{target-bytes=12000}`:

    func.func @main(%x: tensor<64x8xf32>, %up: tensor<256x8xf32>, %down: tensor<256x8xf32>,
                    %bias: tensor<64x256xf32>) -> tensor<64x8xf32> {
      %empty = tensor.empty() : tensor<8x256xf32>
      %turned = linalg.transpose ins(%up : tensor<256x8xf32>)
                                 outs(%empty : tensor<8x256xf32>) permutation = [1, 0]
      %hidden = linalg.matmul ins(%x, %turned : tensor<64x8xf32>, tensor<8x256xf32>)
                              outs(%bias : tensor<64x256xf32>) -> tensor<64x256xf32>
      %y = linalg.matmul ins(%hidden, %down : tensor<64x256xf32>, tensor<256x8xf32>)
                         outs(%x : tensor<64x8xf32>) -> tensor<64x8xf32>
      return %y : tensor<64x8xf32>
    }

After:

    ...
      %y = scf.for %4 = %1 to %2 step %3 iter_args(%5 = %0) -> (tensor<64x8xf32>) {
        %6 = arith.constant 8 : index
        %7 = arith.muli %4, %6 : index
        %8 = tensor.extract_slice %x[%7, 0] [8, 8] [1, 1] : tensor<64x8xf32> to tensor<8x8xf32>
    ...
        scf.yield %12 : tensor<64x8xf32>
      }
    ...

`driver` steers by the estimate in `analysis/live_tensors.py`, and has three means:

| means | decides | builds |
| --- | --- | --- |
| read through | `read_through` | `fusion` |
| order | `ordering` | |
| strips | `search`, over `groups`, which are made of `axes` and `windows` | `strip_loop` |

Before them, `respelling` turns what they would not see through into ops that they do.
"""
