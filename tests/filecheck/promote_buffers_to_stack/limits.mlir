// RUN: xdsl-opt %s -p promote-buffers-to-stack | filecheck %s
// RUN: xdsl-opt %s -p 'promote-buffers-to-stack{max-alloc-size-in-bytes=1028 max-rank-of-allocated-memref=2}' | filecheck %s --check-prefix=RAISED

// CHECK: %large = memref.alloc(
// CHECK: %row = memref.alloca(
// CHECK: %square = memref.alloc(
// RAISED: %large = memref.alloca(
// RAISED: %row = memref.alloca(
// RAISED: %square = memref.alloca(
func.func @main(%any: memref<*xf32>) {
  %large = memref.alloc() : memref<257xf32>
  %rank = memref.rank %any : memref<*xf32>
  %row = memref.alloc(%rank) : memref<?xindex>
  %square = memref.alloc(%rank, %rank) : memref<?x?xindex>
  return
}
