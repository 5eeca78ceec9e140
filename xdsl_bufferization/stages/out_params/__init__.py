"""Out-parameters: the caller allocates a result, and the function writes into it.

Before `buffer-results-to-out-params{hoist-static-allocs=true}`:

    func.func private @make(%x: f32) -> memref<f32> {
      %m = memref.alloc() : memref<f32>
      memref.store %x, %m[] : memref<f32>
      func.return %m : memref<f32>
    }

After:

    func.func private @make(%x: f32, %m: memref<f32>) {
      memref.store %x, %m[] : memref<f32>
      func.return
    }

`plan` decides which functions can be converted, and `rewrite` converts them. `hoisting` finds the
allocations that can become the out-parameter; any other result is copied into it. `destinations`
does the same for `bufferize`, but only where that adds no copy, and `spares` serves the
results that are new only on some paths.
"""
