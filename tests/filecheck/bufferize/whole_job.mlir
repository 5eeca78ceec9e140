// RUN: xdsl-opt %s -p bufferize --print-debuginfo | filecheck %s

func.func @f(%t: tensor<4xf32>, %i: index) -> f32 {
  %c = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32> loc("model.py":1:1)
  %e = tensor.empty() : tensor<4xf32> loc("model.py":2:1)
  %u = linalg.add ins(%t, %c : tensor<4xf32>, tensor<4xf32>) outs(%e : tensor<4xf32>) -> tensor<4xf32> loc("model.py":3:1)
  %r = tensor.extract %u[%i] : tensor<4xf32> loc("model.py":4:1)
  return %r : f32 loc("model.py":5:1)
}

// CHECK:      memref.global "private" constant @__constant_4xf32 : memref<4xf32> = {{.*}} loc("model.py":1:1)
// CHECK-NEXT: func.func @f(%t: memref<4xf32>
// CHECK-NEXT:   %c = memref.get_global @__constant_4xf32 : memref<4xf32> loc("model.py":1:1)
// CHECK-NEXT:   %e = memref.alloc() {alignment = 64 : i64} : memref<4xf32> loc("model.py":2:1)
// CHECK-NEXT:   linalg.add ins(%t, %c : {{.*}}) outs(%e : memref<4xf32>) loc("model.py":3:1)
// CHECK-NEXT:   %r = memref.load %e[%i] : memref<4xf32> loc("model.py":4:1)
// CHECK-NEXT:   memref.dealloc %e : memref<4xf32> loc("model.py"
// CHECK-NEXT:   func.return %r : f32 loc("model.py":5:1)
