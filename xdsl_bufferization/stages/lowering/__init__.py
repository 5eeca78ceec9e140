"""Lowering: takes apart the ops that do several things at once to buffers.

Before `convert-bufferization-to-memref`:

    func.func @swap(%old: memref<f32>, %owned: i1) -> memref<f32> {
      %new = bufferization.clone %old : memref<f32> to memref<f32>
      bufferization.dealloc (%old : memref<f32>) if (%owned)
      func.return %new : memref<f32>
    }

After:

    func.func @swap(%old: memref<f32>, %owned: i1) -> memref<f32> {
      %new = memref.alloc() : memref<f32>
      memref.copy %old, %new : memref<f32> to memref<f32>
      scf.if %owned {
        memref.dealloc %old : memref<f32>
      }
      func.return %new : memref<f32>
    }

`deallocs` and `reallocs` each lower one op, and `simplification` splits a dealloc beforehand.
`compound_ops` prepares a unit for deallocation.
"""
