"""Deallocation: who must free each buffer, and where.

Before `buffer-deallocation-pipeline`:

    func.func @pick(%c: i1, %given: memref<f32>) -> f32 {
      %r = scf.if %c -> memref<f32> {
        %new = memref.alloc() : memref<f32>
        memref.copy %given, %new : memref<f32> to memref<f32>
        scf.yield %new : memref<f32>
      } else {
        scf.yield %given : memref<f32>
      }
      %v = memref.load %r[] : memref<f32>
      func.return %v : f32
    }

After:

    func.func @pick(%c: i1, %given: memref<f32>) -> f32 {
      ...
      %r, %2 = scf.if %c -> (memref<f32>, i1) {
      ...
      %v = memref.load %r[] : memref<f32>
      scf.if %2 {
        memref.dealloc %r : memref<f32>
      }{ownership}
      func.return %v : f32
    }

A *root* is a buffer that is no view. A root *owns* its allocation if it must be freed through that
root. Where that depends on the path, as for `%r`, an `i1` beside the root says it: its *flag*.

Invariant: at each point of a function, each allocation that it must free has exactly one owner, and
any other root that may show the allocation *borrows* from that owner.

When a buffer is forwarded to a block argument, a result of regions or a select, ownership moves
with it if the old name is needed no more. If not, the old root is a *lender*: it stays the owner,
and counts as live for as long as its borrowers. Only where a lender goes out of scope before its
borrowers must it hand ownership over, and only there may pointers have to be compared.

    driver            the way in: has the plans carried out, or gives one of the `refusals`
    conventions       plans each function of a unit, callees first, and chooses how each returns
    plan              lists the steps for one function; start there
    reading           builds the `graph` of `nodes`; `reading_ops` turns escapes into its effects
    lingering         follows addresses and tensors of a buffer; `containers` follows stored ones
    displacement      finds stored buffers that are overwritten, with `slots` and `bookkeeping`
    liveness          where each root dies; `lenders` says where ownership moves
    insertion         builds the frees, with their `flags`
"""
