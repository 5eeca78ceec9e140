// ARGS: 5 -> 5
func.func @main(%x: i32) -> i32 {
  %t, %f = "async.execute"() <{operandSegmentSizes = array<i32: 0, 0>}> ({
    %b = memref.alloc() : memref<i32>
    memref.store %x, %b[] : memref<i32>
    "async.yield"(%b) : (memref<i32>) -> ()
  }) : () -> (!async.token, !async.value<memref<i32>>)
  %m = "async.await"(%f) : (!async.value<memref<i32>>) -> memref<i32>
  %r = memref.load %m[] : memref<i32>
  return %r : i32
}
