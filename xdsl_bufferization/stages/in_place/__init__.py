"""Decides for every write whether it can be in place, then replaces tensors with buffers.

Before `one-shot-bufferize{bufferize-function-boundaries}`:

    func.func @f(%x: f32, %y: f32, %i: index) -> (f32, f32) {
      %t = tensor.from_elements %x, %x : tensor<2xf32>
      %u = tensor.insert %y into %t[%i] : tensor<2xf32>
      %old = tensor.extract %t[%i] : tensor<2xf32>
      %v = tensor.insert %old into %u[%i] : tensor<2xf32>
      %new = tensor.extract %v[%i] : tensor<2xf32>
      func.return %old, %new : f32, f32
    }

After:

    func.func @f(%x: f32, %y: f32, %i: index) -> (f32, f32) {
      %t = memref.alloc() {alignment = 64 : i64} : memref<2xf32>
      ...
      %u = memref.alloc() {alignment = 64 : i64} : memref<2xf32>
      memref.copy %t, %u : memref<2xf32> to memref<2xf32>
      memref.store %y, %u[%i] : memref<2xf32>
      %old = memref.load %t[%i] : memref<2xf32>
      memref.store %old, %u[%i] : memref<2xf32>
      %new = memref.load %u[%i] : memref<2xf32>
      func.return %old, %new : f32, f32
    }

The first insertion is out of place, since %t is read after it. The second is in place.

Start with `writes`, which has the rules for "this write is in place", and `state`, which has the
invariant. The analysis changes no IR; only `bufferize` rewrites tensors before it, so that
spelling costs no copy: see `own_tiles`, `early_reads`, `rejoining` and `global_accessors`.

    driver            the way in; `options` says how `one-shot-bufferize` and `bufferize` differ
    functions         plans callees first, and joins functions by `summaries` (`calls`, `results`)
    program           finds the ops on tensors in one function
    sweep             goes through those in order, and gives each tensor its `memory`, in `state`
    writes            the rules for a write in place; `conflicts` has the read-after-write rule
    scratch           takes back new buffers that a finished sweep turns out not to need
    control_flow      branches and loops; `shared_outputs` has parallel loops
    boundary/         `to_tensor`, `to_buffer`, materializations, globals and unknown ops

Its outcome is a `plan`, which `rewrite` carries out with the help of each op's model.
"""
