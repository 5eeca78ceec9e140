// As a global, the cell would keep the buffer, and the next call would lose it.
// PASSES: elevate-allocs-to-globals,buffer-deallocation-pipeline
// ARGS: 7 -> 7
func.func @main(%x: i32) -> i32 {
  %m = memref.alloc() : memref<i32>
  memref.store %x, %m[] : memref<i32>
  %cell = memref.alloc() : memref<memref<i32>>
  memref.store %m, %cell[] : memref<memref<i32>>
  %again = memref.load %cell[] : memref<memref<i32>>
  %y = memref.load %again[] : memref<i32>
  return %y : i32
}
