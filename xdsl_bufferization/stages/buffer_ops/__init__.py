"""Leaves plain loads and stores on whole allocations, which is all that xDSL's back ends know.

Before `lower-buffer-ops`:

    func.func @f(%m: memref<4x8xf32>, %i: index, %out: memref<8xf32>) {
      %row = memref.subview %m[%i, 0] [1, 8] [1, 1]
          : memref<4x8xf32> to memref<8xf32, strided<[1], offset: ?>>
      memref.copy %row, %out : memref<8xf32, strided<[1], offset: ?>> to memref<8xf32>
      func.return
    }

After:

    func.func @f(%m: memref<4x8xf32>, %i: index, %out: memref<8xf32>) {
      ...
      scf.for %3 = %0 to %1 step %2 {
        %4 = memref.load %m[%i, %3] : memref<4x8xf32>
        memref.store %4, %out[%3] : memref<8xf32>
      }
      func.return
    }

`copies` and `globals` each rewrite one op. For views, `storage` plans which allocations get
another type, `windows` does the index arithmetic, and `views` rewrites. Before that, `mixed_types`
splits bytes that are viewed as several types, where `footprints` proves that no load can tell.
"""
