// RUN: xdsl-opt %s -p buffer-results-to-out-params --print-debuginfo | filecheck %s

// CHECK: memref.copy {{.*}} loc("model.py":3:1)
// CHECK-NEXT: memref.dealloc {{.*}} loc("model.py":3:1)
// CHECK: memref.alloc{{.*}} loc("model.py":7:1)
// CHECK-NEXT: call @make{{.*}} loc("model.py":7:1)
func.func private @make() -> memref<4xi32> {
  %m = memref.alloc() : memref<4xi32> loc("model.py":2:1)
  return %m : memref<4xi32> loc("model.py":3:1)
}
func.func @main() {
  %m = func.call @make() : () -> memref<4xi32> loc("model.py":7:1)
  return
}
