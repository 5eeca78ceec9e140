"""Moves allocations out of loops and branches, onto the stack, and frees up to the last use.

Before `buffer-loop-hoisting`:

    func.func @f(%lo: index, %hi: index, %step: index, %out: memref<index>) {
      scf.for %i = %lo to %hi step %step {
        %scratch = memref.alloc() : memref<index>
        memref.store %i, %scratch[] : memref<index>
        memref.copy %scratch, %out : memref<index> to memref<index>
      }
      return
    }

After:

    func.func @f(%lo: index, %hi: index, %step: index, %out: memref<index>) {
      %scratch = memref.alloc() : memref<index>
      scf.for %i = %lo to %hi step %step {
        memref.store %i, %scratch[] : memref<index>
        memref.copy %scratch, %out : memref<index> to memref<index>
      }
      func.return
    }

`loops` has the rules for that, and `driver` runs them on a loop or a whole function. What a loop
hands to its next iteration gets the fixed buffers of `analysis/carried_buffers.py`. `dominators`,
`stack` and `frees` each serve one pass.
"""
