"""Removes what bufferization leaves behind and xDSL's `canonicalize` does not.

Before `bufferize`:

    func.func @f(%x: f32, %n: index) -> index {
      %c0 = arith.constant 0 : index
      %unread = memref.alloc(%n) : memref<?xf32>
      linalg.fill ins(%x : f32) outs(%unread : memref<?xf32>)
      %size = memref.dim %unread, %c0 : memref<?xf32>
      return %size : index
    }

After:

    func.func @f(%x: f32, %n: index) -> index {
      func.return %n : index
    }

`folding` sweeps forwards and replaces values by simpler ones, with the help of `dimensions` and
`region_values`. `dead_code` then sweeps backwards and erases. Neither enters the regions of an op
without a `RegionModel`, and nothing moves, but for the body of an `scf.if` on a constant.
"""
