"""Removes copies and allocations by giving two buffers one memory, as a register allocator does.

Before `bufferize`:

    func.func @f(%x: f32, %out: memref<4xf32>) {
      %temporary = memref.alloc() : memref<4xf32>
      linalg.fill ins(%x : f32) outs(%temporary : memref<4xf32>)
      memref.copy %temporary, %out : memref<4xf32> to memref<4xf32>
      return
    }

After:

    func.func @f(%x: f32, %out: memref<4xf32>) {
      linalg.fill ins(%x : f32) outs(%out : memref<4xf32>)
      func.return
    }

The allocation that goes is the *guest*, and the buffer that takes its place is the *host*. `driver`
takes each function, callees first, through two steps:

- `rings` gives the state of loops and branches fixed buffers. `webs` finds how many are needed,
  and `rotation` hands them round. Before that, the parts of a state are merged into it, and
  `filled_starts` gives a loop that starts from a shared fill its own. A ring may use the
  `lent_arguments` that its state ends up in.
- `merging` joins the two sides of a copy or an elementwise op. `memory`, `timeline` and `places`
  tell it what is accessed when, and `substitution` puts the host in.
"""
