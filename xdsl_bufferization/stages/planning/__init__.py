"""Lets buffers that are never live together share memory.

Before `plan-buffers`:

    func.func @main(%x: f32) {
      %a = memref.alloc() : memref<4xf32>
      linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
      %b = memref.alloc() : memref<2x4xf32>
      linalg.fill ins(%x : f32) outs(%b : memref<2x4xf32>)
      func.return
    }

After:

    func.func @main(%x: f32) {
      %arena = memref.alloc() {alignment = 64 : i64} : memref<32xi8>
      %0 = arith.constant 0 : index
      %a = memref.view %arena[%0][] : memref<32xi8> to memref<4xf32>
      linalg.fill ins(%x : f32) outs(%a : memref<4xf32>)
      %1 = arith.constant 0 : index
      %b = memref.view %arena[%1][] : memref<32xi8> to memref<2x4xf32>
      linalg.fill ins(%x : f32) outs(%b : memref<2x4xf32>)
      memref.dealloc %arena : memref<32xi8>
      func.return
    }

There are two ways to share. Both start at `function`, which says what may share, and build a tree
of `requests`, which `pools` packs.

    reuse, slots      for plain `bufferize`: a new buffer takes the place of a dead one
    driver, arenas    temporaries lie side by side in one allocation, as above
    candidates        which requests could share an arena; `parallel` has those of parallel loops
    budget            cuts arenas to keep the peak, with `outside` and `lending`
    states            gives the state of loops fixed buffers first, which an arena can hold
    entry_points      what it does to public functions, so that only their results are allocated
    scratch           a callee's arena, as a part of its callers'
    run_time          offsets that the program computes, from the sizes of `early_sizes`
    limits, needs     check the finished program against `max-bytes`
    obstacles         says why a temporary is not in an arena argument
"""
