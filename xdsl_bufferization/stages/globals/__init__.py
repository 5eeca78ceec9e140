"""Gives an allocation a global of its own, where no two of its buffers are ever needed together.

Before `elevate-allocs-to-globals`:

    func.func @f(%x: f32) -> f32 {
      %m = memref.alloc() : memref<f32>
      memref.store %x, %m[] : memref<f32>
      %y = memref.load %m[] : memref<f32>
      memref.dealloc %m : memref<f32>
      return %y : f32
    }

After:

    memref.global "private" @global_alloc : memref<f32> = uninitialized
    func.func @f(%x: f32) -> f32 {
      %m = memref.get_global @global_alloc : memref<f32>
      memref.store %x, %m[] : memref<f32>
      %y = memref.load %m[] : memref<f32>
      func.return %y : f32
    }

`static_storage` chooses the allocations, with `overlap` to find those that may run again too early,
and `rewrite` replaces them.
"""
