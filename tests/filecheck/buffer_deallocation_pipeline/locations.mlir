// RUN: xdsl-opt %s --print-debuginfo -p buffer-deallocation-pipeline | filecheck %s

// A free has the location of the last use, and a clone that of the return.
func.func @f(%given: memref<f32>) -> memref<f32> {
  %a = memref.alloc() : memref<f32> loc("f.py":1:1)
  memref.copy %a, %given : memref<f32> to memref<f32> loc("f.py":2:1)
  return %given : memref<f32> loc("f.py":3:1)
}
// CHECK:      memref.alloc() {{.*}} loc("f.py":1:1)
// CHECK-NEXT: memref.copy {{.*}} loc("f.py":2:1)
// CHECK-NEXT: memref.dealloc {{.*}} loc("f.py":2:1)
// CHECK-NEXT: memref.alloc() {{.*}} loc("f.py":3:1)
// CHECK-NEXT: memref.copy {{.*}} loc("f.py":3:1)
// CHECK-NEXT: func.return {{.*}} loc("f.py":3:1)
